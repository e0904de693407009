#pragma once

#include "kernels/cuda/context.cuh"
#include "kernels/cuda/tuning.cuh"

#include <cub/block/block_reduce.cuh>
#include <cuda/atomic>

namespace sower::kernels::cuda {

/// Joins one value from each of kReduceThreads threads. Only thread 0 gets the result, and a
/// second call for the same type needs a barrier before it.
template <class Value, class Join>
__device__ Value reduce_block(Value value, Join join) {
  using BlockReduce = cub::BlockReduce<Value, kReduceThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  return BlockReduce(storage).Reduce(value, join);
}

/// Whether this is the last of `blocks` to get here. It may then read what the others' thread 0
/// stored, and what their other threads stored before a barrier. `arrivals` is 0 before and after.
__device__ inline bool arrives_last(unsigned* arrivals, unsigned blocks) {
  bool last = false;
  if (threadIdx.x == 0) {
    const ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device> count(*arrivals);
    last = count.fetch_add(1, ::cuda::std::memory_order_acq_rel) + 1 == blocks;
    if (last) *arrivals = 0;
  }
  return __syncthreads_or(static_cast<int>(last)) != 0;
}

/// Depends on the count alone, so a sum has the same bits on every GPU.
inline Index reduce_blocks_for(Index count) {
  const Index wanted = divide_up(count, Index{kReduceThreads} * kReduceElementsPerThread);
  return greater(Index{1}, lesser(wanted, Index{kMostReduceBlocks}));
}

}  // namespace sower::kernels::cuda
