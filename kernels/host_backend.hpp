#pragma once

#include "kernels/backend.hpp"
#include "kernels/memory_ledger.hpp"

#include <array>

namespace sower::kernels {

/// What the reference and the CPU back end share: the device is the host.
class HostBackend : public Backend {
 public:
  ~HostBackend() override { HostBackend::release_resources(); }

  void* allocate(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;
  [[nodiscard]] std::size_t peak_bytes() const override { return ledger_.peak(); }
  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override;
  [[nodiscard]] bool owns_device_pointer(const void* pointer) const override;
  void wait() override {}
  void release_resources() override;
  void running_sum(std::uint64_t* values, Index count) override;
  void evaluate_functor(const detail::CostFunctor& functor,
                        const detail::CostRequest& request) override;

 private:
  struct Block {
    void* memory = nullptr;
    std::size_t bytes = 0;
  };

  void free_spares() noexcept;

  MemoryLedger ledger_;
  /// The large blocks released last. The system would zero their pages again before each reuse.
  std::array<Block, 4> spares_{};
};

/// By value, so that the terms' stores cannot alias their pointers.
template <class Terms>
Terms::Totals add_range(const Terms terms, Index begin, Index end) {
  typename Terms::Totals totals;
  for (Index i = begin; i < end; ++i) terms.add(totals, i);
  return totals;
}

template <class Terms>
void add_segment(const Terms& terms, Index segment) {
  typename Terms::Totals totals;
  const Index end = terms.end(segment);
  for (Index i = terms.begin(segment); i < end; ++i) terms.add(totals, segment, i);
  terms.finish(totals, segment);
}

inline DrawnPair draw_on_host(const SamplingProblem& problem, Index sample, Id group) {
  return problem.draw(philox(problem.seed, 0, static_cast<std::uint64_t>(sample)), group);
}

/// Sampler::run_sequence, which leaves nothing to vectorise.
void run_sequence_on_host(const SamplingProblem& problem, Index first, Index count);

/// Sampler::run_batch under an additive step of one pair: every sample reads the values from
/// before the batch.
void run_additive_batch_on_host(const SamplingProblem& problem, Index first, Index count);

}  // namespace sower::kernels
