#pragma once

#include "kernels/backend.hpp"

#include <map>

namespace sower::tests {

/// What a solve has asked of its device.
struct Demands {
  /// Kernels, as the CUDA back end launches them for each call.
  std::int64_t launches = 0;
  /// To the device and within it. Neither waits.
  std::int64_t copies = 0;
  std::int64_t waits = 0;
  std::int64_t allocations = 0;
  /// sgd's periodic reductions that give a gradient: one for each measurement, and each repeat.
  std::int64_t gradients = 0;

  Demands operator-(const Demands& earlier) const {
    return {launches - earlier.launches, copies - earlier.copies, waits - earlier.waits,
            allocations - earlier.allocations, gradients - earlier.gradients};
  }
};

/// The CPU with an H100's capabilities, so that solves of any size make a GPU's choices. It counts
/// the calls on the back-end interface.
class CountingBackend final : public kernels::Backend {
 public:
  using Index = kernels::Index;

  CountingBackend();
  ~CountingBackend() override { free_scratch(); }

  [[nodiscard]] const Demands& demands() const { return demands_; }
  /// For each ElementOp that was launched, by its index in the variant, the fewest threads it had.
  [[nodiscard]] const std::map<std::size_t, Index>& fewest_threads() const {
    return fewest_threads_;
  }

  [[nodiscard]] std::string name() const override { return cpu_->name(); }
  [[nodiscard]] kernels::Capabilities capabilities() const override { return cpu_->capabilities(); }
  void* allocate(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override { cpu_->release(memory, bytes); }
  [[nodiscard]] std::size_t peak_bytes() const override { return cpu_->peak_bytes(); }
  void copy(void* to, const void* from, std::size_t bytes, kernels::Direction direction) override;
  [[nodiscard]] bool owns_device_pointer(const void* /*pointer*/) const override { return false; }
  void wait() override { ++demands_.waits; }
  void release_resources() override;

  void for_each(Index count, const kernels::ElementOp& op) override;
  void reduce_into(Index count, const kernels::ReduceOp& op, int width, double* totals) override;
  void accumulate(Index count, const kernels::Accumulation& op) override;
  void accumulate_segments(Index segments, const kernels::SegmentAccumulation& op) override;
  void running_sum(std::uint64_t* values, Index count) override;
  void sort_by_key(std::uint64_t* keys, kernels::Id* ids, Index count) override;
  int split_nodes(const kernels::TreeLevel& level) override;
  void score_splits(const kernels::ScoreSplits& scores) override;
  void run_pass(const kernels::PairPass& pass) override;
  void search_rows(const kernels::PairPass& pass, const kernels::RowSearch& search) override;
  void run_axis_pass(const kernels::AxisPass& pass) override;
  void solve_small(const kernels::SmallBatch& batch) override;
  void evaluate_functor(const detail::CostFunctor& functor,
                        const detail::CostRequest& request) override;
  std::unique_ptr<kernels::Sampler> make_sampler(const kernels::SamplingProblem& problem) override;

 private:
  std::unique_ptr<Backend> cpu_;
  Demands demands_;
  std::map<std::size_t, Index> fewest_threads_;
};

}  // namespace sower::tests
