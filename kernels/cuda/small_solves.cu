// A block takes a small problem and iterates to its end, with no word to the host.

#include "kernels/buffer.hpp"
#include "kernels/common/small_solver.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/calls.cuh"

namespace sower::kernels::cuda {
namespace {

struct WholeBlock {
  template <class Element>
  __device__ __forceinline__ void each(int count, const Element& element) const {
    for (auto i = static_cast<int>(threadIdx.x); i < count; i += kReduceThreads) element(i);
    __syncthreads();
  }

  template <class Term>
  __device__ __forceinline__ double sum(int count, const Term& term) const {
    return total<Summed>(count, term);
  }

  template <class Term>
  __device__ __forceinline__ double largest(int count, const Term& term) const {
    return total<Maximised>(count, term);
  }

 private:
  template <class Kind, class Term>
  __device__ __forceinline__ double total(int count, const Term& term) const {
    double part = Kind::kIdentity;
    for (auto i = static_cast<int>(threadIdx.x); i < count; i += kReduceThreads)
      part = Kind::join(part, term(i));
    return share<Kind>(part);
  }

  template <class Kind>
  __device__ __forceinline__ static double share(double part) {
    __shared__ double whole;
    part = reduce_block(part, [](double x, double y) { return Kind::join(x, y); });
    if (threadIdx.x == 0) whole = part;
    __syncthreads();
    part = whole;
    __syncthreads();
    return part;
  }
};

__global__ void __launch_bounds__(kReduceThreads, kResidentAccumulatingBlocks)
    solve_members(const __grid_constant__ SmallBatch batch, double* workspaces) {
  using Team = SmallTeam<WholeBlock>;
  __shared__ double kernel[kSharedKernelEntries];
  double* workspace = workspaces + blockIdx.x * batch.workspace_size();
  for (Index member = blockIdx.x; member < batch.count; member += gridDim.x) {
    const SmallProblem& problem = batch.problems[member];
    const bool fits =
        Index{problem.rows} * Team::stride_for(problem.columns) <= kSharedKernelEntries;
    SmallSolver<Team>(Team(), batch, member, workspace, fits ? kernel : nullptr).solve();
  }
}

}  // namespace

void solve_small(const Context& context, const SmallBatch& batch) {
  const Index bytes = batch.workspace_size() * Index{sizeof(double)};
  const Index blocks = lesser(batch.count, greater(Index{1}, kMostWorkspaceBytes / bytes));
  Buffer<double> workspaces(*context.backend, blocks * batch.workspace_size());
  context.launch(solve_members, grid_of(blocks), kReduceThreads, batch, workspaces.data());
}

}  // namespace sower::kernels::cuda
