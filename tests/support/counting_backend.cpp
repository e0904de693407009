#include "tests/support/counting_backend.hpp"

#include "kernels/devices.hpp"

#include <algorithm>

namespace sower::tests {
namespace {

using kernels::Index;

/// CUB's scan sets up its tiles and then scans. Its radix sort takes a histogram, scans that, and
/// makes one pass for each byte of the keys.
constexpr int kScanLaunches = 2;
constexpr int kSortLaunches = 2 + 8;

class CountingSampler final : public kernels::Sampler {
 public:
  CountingSampler(std::unique_ptr<Sampler> inner, Demands& demands)
      : inner_(std::move(inner)), demands_(demands) {}

  void run_batch(const kernels::Batch& batch) override {
    ++demands_.launches;
    inner_->run_batch(batch);
  }

  void run_sequence(Index first, Index count) override {
    ++demands_.launches;
    inner_->run_sequence(first, count);
  }

  void reduce(const kernels::MeasuredGradient& measured) override {
    demands_.launches += 2;
    if (measured.sums != nullptr) ++demands_.gradients;
    inner_->reduce(measured);
  }

 private:
  std::unique_ptr<Sampler> inner_;
  Demands& demands_;
};

}  // namespace

CountingBackend::CountingBackend()
    : cpu_(kernels::make_cpu_backend(0, kernels::gpu_capabilities(132, 90, 2))) {}

void* CountingBackend::allocate(std::size_t bytes) {
  ++demands_.allocations;
  return cpu_->allocate(bytes);
}

void CountingBackend::copy(void* to, const void* from, std::size_t bytes,
                           kernels::Direction direction) {
  ++(direction == kernels::Direction::to_host ? demands_.waits : demands_.copies);
  cpu_->copy(to, from, bytes, direction);
}

void CountingBackend::release_resources() {
  free_scratch();
  wait();
  cpu_->release_resources();
}

void CountingBackend::for_each(Index count, const kernels::ElementOp& op) {
  ++demands_.launches;
  Index& fewest = fewest_threads_.try_emplace(op.index(), count).first->second;
  fewest = std::min(fewest, count);
  cpu_->for_each(count, op);
}

void CountingBackend::reduce_into(Index count, const kernels::ReduceOp& op, int width,
                                  double* totals) {
  ++demands_.launches;
  cpu_->reduce_into(count, op, width, totals);
}

void CountingBackend::accumulate(Index count, const kernels::Accumulation& op) {
  ++demands_.launches;
  cpu_->accumulate(count, op);
}

void CountingBackend::accumulate_segments(Index segments, const kernels::SegmentAccumulation& op) {
  ++demands_.launches;
  cpu_->accumulate_segments(segments, op);
}

void CountingBackend::running_sum(std::uint64_t* values, Index count) {
  demands_.launches += kScanLaunches;
  cpu_->running_sum(values, count);
}

void CountingBackend::sort_by_key(std::uint64_t* keys, kernels::Id* ids, Index count) {
  demands_.launches += kSortLaunches;
  cpu_->sort_by_key(keys, ids, count);
}

/// A level of large nodes is binned and partitioned. One launch sorts all the smaller ones.
int CountingBackend::split_nodes(const kernels::TreeLevel& level) {
  const bool large = level.node_bits > kernels::kSharedNodeBits;
  demands_.launches += large ? 2 : 1;
  kernels::TreeLevel next = level;
  next.node_bits = cpu_->split_nodes(level);
  while (!large && next.node_bits > kernels::kLeafBits) next.node_bits = cpu_->split_nodes(next);
  return next.node_bits;
}

void CountingBackend::score_splits(const kernels::ScoreSplits& scores) {
  ++demands_.launches;
  cpu_->score_splits(scores);
}

/// To pack any values, to pack the points and prove what may be skipped, to sum, and to merge.
void CountingBackend::run_pass(const kernels::PairPass& pass) {
  demands_.launches += (pass.width > 0 ? 1 : 0) + (pass.cost.has_geometry() ? 1 : 0) + 2;
  cpu_->run_pass(pass);
}

void CountingBackend::search_rows(const kernels::PairPass& pass, const kernels::RowSearch& search) {
  // In the order of the variant, beside packing.
  constexpr int kLaunches[] = {4, 1, 3, 1};
  demands_.launches += (pass.cost.has_geometry() ? 1 : 0) + kLaunches[search.index()];
  cpu_->search_rows(pass, search);
}

void CountingBackend::run_axis_pass(const kernels::AxisPass& pass) {
  ++demands_.launches;
  cpu_->run_axis_pass(pass);
}

void CountingBackend::solve_small(const kernels::SmallBatch& batch) {
  ++demands_.launches;
  cpu_->solve_small(batch);
}

void CountingBackend::evaluate_functor(const detail::CostFunctor& functor,
                                       const detail::CostRequest& request) {
  ++demands_.launches;
  cpu_->evaluate_functor(functor, request);
}

std::unique_ptr<kernels::Sampler> CountingBackend::make_sampler(
    const kernels::SamplingProblem& problem) {
  return std::make_unique<CountingSampler>(cpu_->make_sampler(problem), demands_);
}

}  // namespace sower::tests
