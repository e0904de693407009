#pragma once

#include "kernels/cuda/context.cuh"
#include "kernels/cuda/tuning.cuh"

#include <cub/block/block_reduce.cuh>

namespace sower::kernels::cuda {

/// Joins one value from each of kReduceThreads threads. Only thread 0 gets the result, and a
/// kernel may call it once.
template <class Value, class Join>
__device__ Value reduce_block(Value value, Join join) {
  using BlockReduce = cub::BlockReduce<Value, kReduceThreads>;
  __shared__ typename BlockReduce::TempStorage storage;
  return BlockReduce(storage).Reduce(value, join);
}

/// Depends on the count alone, so a sum has the same bits on every GPU.
inline Index reduce_blocks_for(Index count) {
  const Index wanted = divide_up(count, Index{kReduceThreads} * kReduceElementsPerThread);
  return greater(Index{1}, lesser(wanted, Index{kMostReduceBlocks}));
}

}  // namespace sower::kernels::cuda
