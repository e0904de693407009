#pragma once

#include "kernels/common/steps.hpp"
#include "kernels/cuda/context.cuh"

#include <curand_kernel.h>

namespace sower::kernels::cuda {

/// Keyed by the sample's number, so the draws do not depend on the launch's shape.
__device__ __forceinline__ DrawnPair draw_pair(const SamplingProblem& problem, Index sample,
                                               Id group) {
  curandStatePhilox4_32_10_t state;
  curand_init(problem.seed, 0, 4 * static_cast<unsigned long long>(sample), &state);
  const uint4 words = curand4(&state);
  return problem.draw(join_words(words.x, words.y, words.z, words.w), group);
}

/// The pairs that a functor must evaluate before their steps are taken: block by block, and row by
/// row within a block.
struct ListPairs {
  SamplingProblem problem;
  Batch batch;
  Id* sources;
  Id* supports;

  __device__ void operator()(Index entry) const {
    const Index square = batch.block * batch.block;
    const Batch block = batch.part(entry / square * batch.block, batch.block);
    const Id group = problem.group_of_block(block.first);
    const Index place = entry % square;
    const Id i = draw_pair(problem, block.first + place / block.count, group).i;
    const Id j = draw_pair(problem, block.first + place % block.count, group).j;
    sources[entry] = problem.source.side.ids[i];
    supports[entry] = problem.support.side.ids[j];
  }
};

}  // namespace sower::kernels::cuda
