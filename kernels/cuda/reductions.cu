#include "kernels/buffer.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/calls.cuh"

namespace sower::kernels::cuda {
namespace {

/// The grid's y is the total's number.
template <class Term>
__global__ void __launch_bounds__(kReduceThreads, kResidentReduceBlocks)
    reduce_terms(Index count, Term term, double* parts) {
  double total = Term::kIdentity;
  for (Index i = thread_in_grid(); i < count; i += threads_in_grid()) {
    total = Term::join(total, term(i, static_cast<int>(blockIdx.y)));
  }
  total = reduce_block(total, [](double x, double y) { return Term::join(x, y); });
  if (threadIdx.x == 0) parts[blockIdx.y * gridDim.x + blockIdx.x] = total;
}

template <class Term>
void reduce_to_host(const Context& context, Index count, const Term& term,
                    std::span<double> totals) {
  const Index blocks = reduce_blocks_for(count);
  const Index width = std::ssize(totals);
  Buffer<double> parts(*context.backend, blocks * width);
  context.launch(reduce_terms<Term>, grid_of(blocks, width), kReduceThreads, count, term,
                 parts.data());
  const std::vector<double> fetched = parts.to_host();
  for (Index k = 0; k < width; ++k) {
    totals[k] = Term::kIdentity;
    for (Index b = 0; b < blocks; ++b) totals[k] = Term::join(totals[k], fetched[k * blocks + b]);
  }
}

}  // namespace

void reduce(const Context& context, Index count, const ReduceOp& op, std::span<double> totals) {
  std::visit([&](const auto& term) { reduce_to_host(context, count, term, totals); }, op);
}

}  // namespace sower::kernels::cuda
