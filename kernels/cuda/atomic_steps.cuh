#pragma once

// How a thread's step reaches a potential that other threads are moving too.

#include "kernels/common/steps.hpp"
#include "kernels/cuda/context.cuh"

#include <cuda/atomic>

namespace sower::kernels::cuda {

using SharedPotential = ::cuda::atomic_ref<double, ::cuda::thread_scope_device>;
inline constexpr auto kRelaxed = ::cuda::std::memory_order_relaxed;

/// Log steps from one value of a potential, as sums that do not depend on their order. With
/// r = -log(1 - g), they are those of r and of r times the step's ratio.
struct PooledSteps {
  double rate;
  double weighted_ratio;
};

/// One side's potentials, with a pool for each point if any is drawn more often than `crowded`.
struct StepTarget {
  double* potential = nullptr;
  PooledSteps* pools = nullptr;
  float crowded = 1;
};

/// What every kernel of steps is given.
struct StepLaunch {
  SamplingProblem problem;
  Batch batch{};
  StepTarget rows{};
  StepTarget columns{};
  /// For a functor: the costs of the batch, in the order of ListPairs.
  const double* costs = nullptr;
};

/// Takes each pool's steps as one, which for a single step is the log step itself.
struct EmptyPools {
  StepTarget target;

  __device__ void operator()(Index point) const {
    const PooledSteps pool = target.pools[point];
    if (pool.rate == 0) return;
    const double moved = -std::expm1(-pool.rate);
    target.potential[point] -=
        std::log(std::exp(-pool.rate) + moved * pool.weighted_ratio / pool.rate + DBL_MIN);
    target.pools[point] = {};
  }
};

struct ClearPools {
  PooledSteps* pools;
  __device__ void operator()(Index point) const { pools[point] = {}; }
};

/// One thread's log steps on one side.
template <class Real>
class LogSteps {
 public:
  __device__ explicit LogSteps(const StepTarget& target) : target_(target) {}

  /// The log of the step's ratio is `offset` plus the potential, which was `seen`.
  __device__ __forceinline__ void take(Id point, float probability, double seen, double offset,
                                       float g) {
    if (probability > target_.crowded) {
      pool(point, static_cast<Real>(lesser(seen + offset, kLargestLogRatio)), g);
      return;
    }
    // The step is a log-add-exp of the potential's current value, so a thread that loses the race
    // must take it again from the winner's value. Adding a stale increment diverges.
    double next = 0;
    do {
      next = seen - log_step<Real>(static_cast<Real>(seen + offset), g);
    } while (
        !SharedPotential(target_.potential[point]).compare_exchange_weak(seen, next, kRelaxed));
  }

  /// Call it before the thread ends.
  __device__ __forceinline__ void flush() {
    if (held_.rate == 0) return;
    atomicAdd(&target_.pools[held_point_].rate, held_.rate);
    atomicAdd(&target_.pools[held_point_].weighted_ratio, held_.weighted_ratio);
    held_ = {};
  }

 private:
  /// A thread holds its steps until it draws another crowded point, so that even the additions of
  /// one very heavy point are few.
  __device__ __forceinline__ void pool(Id point, Real log_ratio, Real g) {
    if (point != held_point_) flush();
    const double rate = -std::log1p(-g);
    held_point_ = point;
    held_.rate += rate;
    held_.weighted_ratio += rate * std::exp(log_ratio);
  }

  const StepTarget& target_;
  PooledSteps held_{};
  Id held_point_ = 0;
};

}  // namespace sower::kernels::cuda
