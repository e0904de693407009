// Each reduction is one launch. Every block leaves its part, and the last to arrive joins the parts
// in their fixed order, so the result does not depend on the order in which the blocks ran.

#include "kernels/buffer.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/calls.cuh"

namespace sower::kernels::cuda {
namespace {

/// The grid's y is the total's number.
template <class Term>
__global__ void __launch_bounds__(kReduceThreads, kResidentReduceBlocks)
    reduce_terms(Index count, const __grid_constant__ Term term, double* parts, unsigned* arrivals,
                 double* totals) {
  double part = Term::kIdentity;
  for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
    part = Term::join(part, term(i, static_cast<int>(blockIdx.y)));
  }
  part = reduce_block(part, [](double x, double y) { return Term::join(x, y); });
  if (threadIdx.x == 0) parts[blockIdx.y * gridDim.x + blockIdx.x] = part;
  if (!arrives_last(arrivals, gridDim.x * gridDim.y)) return;
  for (unsigned k = threadIdx.x; k < gridDim.y; k += kReduceThreads) {
    double total = Term::kIdentity;
    for (unsigned b = 0; b < gridDim.x; ++b) total = Term::join(total, parts[k * gridDim.x + b]);
    totals[k] = total;
  }
}

template <class Totals>
__device__ Totals join_block(const Totals& totals) {
  return reduce_block(totals, [](const Totals& x, const Totals& y) { return Totals::join(x, y); });
}

template <class Terms, class Totals = Terms::Totals>
__global__ void __launch_bounds__(kReduceThreads, kResidentAccumulatingBlocks)
    accumulate_terms(Index count, const __grid_constant__ Terms terms, Totals* parts,
                     unsigned* arrivals) {
  Totals totals;
  for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) terms.add(totals, i);
  totals = join_block(totals);
  if (gridDim.x > 1) {
    if (threadIdx.x == 0) parts[blockIdx.x] = totals;
    if (!arrives_last(arrivals, gridDim.x)) return;
    totals = {};
    for (unsigned b = threadIdx.x; b < gridDim.x; b += kReduceThreads) {
      totals = Totals::join(totals, parts[b]);
    }
    totals = join_block(totals);
  }
  if (threadIdx.x == 0) terms.finish(totals);
}

template <class Terms>
__global__ void __launch_bounds__(kReduceThreads, kResidentAccumulatingBlocks)
    accumulate_segment(const __grid_constant__ Terms terms) {
  const Index segment = blockIdx.x;
  const Index end = terms.end(segment);
  typename Terms::Totals totals;
  for (Index i = terms.begin(segment) + threadIdx.x; i < end; i += kReduceThreads) {
    terms.add(totals, segment, i);
  }
  totals = join_block(totals);
  if (threadIdx.x == 0) terms.finish(totals, segment);
}

}  // namespace

void reduce(const Context& context, unsigned* arrivals, Index count, const ReduceOp& op, int width,
            double* totals) {
  const Index blocks = reduce_blocks_for(count);
  Buffer<double> parts(*context.backend, blocks * round_up(width, kReservedTotals));
  std::visit(
      [&]<class Term>(const Term& term) {
        context.launch(reduce_terms<Term>, grid_of(blocks, width), kReduceThreads, count, term,
                       parts.data(), arrivals, totals);
      },
      op);
}

void accumulate(const Context& context, unsigned* arrivals, Index count, const Accumulation& op) {
  const Index blocks = reduce_blocks_for(count);
  std::visit(
      [&]<class Terms>(const Terms& terms) {
        Buffer<typename Terms::Totals> parts(*context.backend, blocks > 1 ? blocks : 0);
        context.launch(accumulate_terms<Terms>, grid_of(blocks), kReduceThreads, count, terms,
                       parts.data(), arrivals);
      },
      op);
}

void accumulate_segments(const Context& context, Index segments, const SegmentAccumulation& op) {
  if (segments == 0) return;
  std::visit(
      [&]<class Terms>(const Terms& terms) {
        context.launch(accumulate_segment<Terms>, grid_of(segments), kReduceThreads, terms);
      },
      op);
}

}  // namespace sower::kernels::cuda
