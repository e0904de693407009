#pragma once

#include "kernels/common/pair_pass.hpp"
#include "kernels/common/periodic_sums.hpp"
#include "kernels/common/row_search.hpp"
#include "kernels/common/small_batch.hpp"
#include "kernels/operations.hpp"

#include <sower/detail/cost_functor.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace sower::kernels {

/// The steps of sgd on one problem, applied to its potentials in place.
class Sampler {
 public:
  Sampler() = default;
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  virtual ~Sampler() = default;

  virtual void run_batch(const Batch& batch) = 0;
  /// The same samples one after another, with the running S. Additive steps of one pair only.
  virtual void run_sequence(Index first, Index count) = 0;
  /// The periodic reduction, which recomputes log S. Its results stay on the device.
  virtual void reduce(const MeasuredGradient& measured = {}) = 0;
};

/// Rough rates, from which solvers budget their work. They never affect what counts as converged.
struct Capabilities {
  bool gpu = false;
  bool tensor_cores = false;
  /// Of a pass in floats at d = 3.
  double pairs_per_second = 1e9;
  double samples_per_second = 1e7;
  /// How many times longer a pass takes in doubles.
  double double_penalty = 1;
  /// Of crossed draws. A smaller block leaves part of a tile idle, and a larger one is no faster.
  Index smallest_block = 32;
  Index largest_block = 1024;
  /// The draws that must be in flight, singly or in the smallest blocks, to reach those rates.
  Index draws_to_fill = 1;
  /// What a launch takes, however little it does.
  double launch_seconds = 1e-7;

  /// In floats. Sixteen coordinates take about as long as the exponential.
  [[nodiscard]] constexpr double pair_seconds(int dimension) const {
    return (1 + dimension / 16.0) / pairs_per_second;
  }
};

enum class Direction : std::uint8_t { to_device, to_host, within_device };

class ResultPage;

/// A device with its memory and its order of work. Calls take effect in order, and only wait() and
/// a copy to the host wait for the device. One thread at a time may use a Backend.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  /// A derived destructor calls free_scratch().
  virtual ~Backend() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Capabilities capabilities() const = 0;

  /// Throws OutOfMemory.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory, std::size_t bytes) noexcept = 0;
  /// The most that has been allocated at once.
  [[nodiscard]] virtual std::size_t peak_bytes() const = 0;
  virtual void copy(void* to, const void* from, std::size_t bytes, Direction direction) = 0;
  /// Whether kernels can read what a caller says is device memory.
  [[nodiscard]] virtual bool owns_device_pointer(const void* pointer) const = 0;
  virtual void wait() = 0;
  /// For the end of a caller's call: waits, and gives back the threads and all spare memory.
  virtual void release_resources() = 0;

  virtual void for_each(Index count, const ElementOp& op) = 0;
  /// Into `width` totals on the device. Like the next two, its result never depends on the number
  /// of threads.
  virtual void reduce_into(Index count, const ReduceOp& op, int width, double* totals) = 0;
  virtual void accumulate(Index count, const Accumulation& op) = 0;
  /// On a GPU, a block of threads shares each segment.
  virtual void accumulate_segments(Index segments, const SegmentAccumulation& op) = 0;
  virtual void running_sum(std::uint64_t* values, Index count) = 0;
  /// Stable.
  virtual void sort_by_key(std::uint64_t* keys, Id* ids, Index count) = 0;
  /// Moves the points that lie lowest along each node's widest axis into its first half. It may go
  /// on to smaller nodes, down to the leaves, and returns the bits of the first that it leaves.
  virtual int split_nodes(const TreeLevel& level) = 0;
  /// Joins every node, from the smallest up.
  virtual void score_splits(const ScoreSplits& scores) = 0;

  virtual void run_pass(const PairPass& pass) = 0;
  /// Whether the pass can give its column_masses too, for less than a second pass would cost.
  [[nodiscard]] virtual bool can_sum_columns(const PairPass& /*pass*/) const { return false; }
  /// The pass has no values and no column masses, and its cost is not a functor.
  virtual void search_rows(const PairPass& pass, const RowSearch& search) = 0;
  virtual void run_axis_pass(const AxisPass& pass) = 0;
  /// In one launch. It has at least one member.
  virtual void solve_small(const SmallBatch& batch) = 0;
  virtual void evaluate_functor(const detail::CostFunctor& functor,
                                const detail::CostRequest& request) = 0;
  /// While the sampler lives, nothing else may write the potentials.
  virtual std::unique_ptr<Sampler> make_sampler(const SamplingProblem& problem) = 0;

  /// These two wait for the totals.
  void reduce(Index count, const ReduceOp& op, std::span<double> totals);
  double reduce_one(Index count, const ReduceOp& op);

  /// allocate() and release(), but for what a ScratchScope keeps.
  void* take_memory(std::size_t bytes);
  void return_memory(void* memory, std::size_t bytes) noexcept;
  /// Releases what a ScratchScope has kept, for when those sizes will not come again.
  void free_kept_blocks() noexcept;
  /// A page with room for that many more bytes of results.
  std::shared_ptr<ResultPage> result_page(std::size_t bytes);

 protected:
  void free_scratch() noexcept;

 private:
  friend class ScratchScope;

  struct Block {
    void* memory;
    std::size_t bytes;
  };

  int scratch_scopes_ = 0;
  /// Oldest first.
  std::vector<Block> kept_;
  std::shared_ptr<ResultPage> page_;
};

/// While one lives, the back end keeps the memory that is released and hands it out again. A loop
/// that repeats its requests then allocates only the first time round.
class ScratchScope {
 public:
  explicit ScratchScope(Backend& backend);
  ScratchScope(const ScratchScope&) = delete;
  ScratchScope& operator=(const ScratchScope&) = delete;
  ~ScratchScope();

 private:
  Backend& backend_;
};

}  // namespace sower::kernels
