#pragma once

#include "kernels/cuda/block_reduce.cuh"

#include <curand_kernel.h>
#include <cuda/atomic>

namespace sower::kernels::cuda {

template <class Real>
struct SampleLaunch {
  SamplingProblem problem;
  /// Scaled coordinates, zero-padded to whole packets.
  const Packet<Real>* source_records = nullptr;
  const Packet<Real>* support_records = nullptr;
  int packets_per_point = 0;
  /// What is left of 1 / epsilon after scaling the points.
  double cost_factor = 1;
  /// For a functor: the costs of this launch's samples.
  const double* costs = nullptr;
  /// Samples before the batch, which set the log step's size.
  Index batch_start = 0;
  Index first = 0;
  Index count = 0;
};

/// Keyed by the sample's number, so the draws do not depend on the launch's shape.
__device__ __forceinline__ DrawnPair draw_pair(const SamplingProblem& problem, Index sample) {
  curandStatePhilox4_32_10_t state;
  curand_init(problem.seed, 0, 4 * static_cast<unsigned long long>(sample), &state);
  const uint4 words = curand4(&state);
  return problem.draw(join_words(words.x, words.y, words.z, words.w));
}

template <class Real>
__device__ __forceinline__ double scaled_cost(const SampleLaunch<Real>& launch, DrawnPair pair,
                                              Index sample) {
  const SamplingProblem& problem = launch.problem;
  const CostKind kind = problem.cost.kind;
  if (kind == CostKind::functor) return launch.cost_factor * launch.costs[sample - launch.first];
  if (kind == CostKind::matrix) {
    return launch.cost_factor *
           problem.cost.entry(problem.source.side.ids[pair.i], problem.support.side.ids[pair.j]);
  }
  const Packet<Real>* x = launch.source_records + Index{pair.i} * launch.packets_per_point;
  const Packet<Real>* y = launch.support_records + Index{pair.j} * launch.packets_per_point;
  if (kind == CostKind::arc) {
    return launch.cost_factor *
           angle_between(reinterpret_cast<const Real*>(x), reinterpret_cast<const Real*>(y));
  }
  Real total = 0;
  for (int p = 0; p < launch.packets_per_point; ++p) {
    const Packet<Real> left = x[p];
    const Packet<Real> right = y[p];
    total += kind == CostKind::manhattan
                 ? distance<CostKind::manhattan>(left.values, right.values, Packet<Real>::kSize)
                 : distance<CostKind::squared>(left.values, right.values, Packet<Real>::kSize);
  }
  return kind == CostKind::euclidean ? std::sqrt(total) : total;
}

using SharedPotential = ::cuda::atomic_ref<double, ::cuda::thread_scope_device>;
inline constexpr auto kRelaxed = ::cuda::std::memory_order_relaxed;

/// The log step is a log-add-exp of the potential's current value, so a thread that loses the
/// race must take its step again from the winner's value. Adding a stale increment diverges.
template <class Real>
__device__ __forceinline__ void take_log_step(double& potential, double seen, double rest, Real g) {
  double next = 0;
  do {
    next = seen - log_step(static_cast<Real>(seen + rest), g);
  } while (!SharedPotential(potential).compare_exchange_weak(seen, next, kRelaxed));
}

/// One sampled pair a thread, at a time.
template <class Real>
__global__ void __launch_bounds__(kSampleThreads)
    take_steps(const __grid_constant__ SampleLaunch<Real> launch) {
  const SamplingProblem& problem = launch.problem;
  const double log_sum = *problem.log_sum;
  for (Index sample = launch.first + thread_in_grid(); sample < launch.first + launch.count;
       sample += threads_in_grid()) {
    const DrawnPair pair = draw_pair(problem, sample);
    double& row_potential = problem.source.potential[pair.i];
    double& column_potential = problem.support.potential[pair.j];
    const double a = SharedPotential(row_potential).load(kRelaxed);
    const double b = SharedPotential(column_potential).load(kRelaxed);
    const double cost = scaled_cost(launch, pair, sample);
    if (problem.additive()) {
      const AdditiveStep step = additive_step<Real>(problem, sample, a, b, cost, log_sum);
      atomicAdd(&row_potential, step.a);
      atomicAdd(&column_potential, step.b);
      continue;
    }
    const DrawOdds row = problem.source.odds_of(pair.i);
    const DrawOdds column = problem.support.odds_of(pair.j);
    const double log_f = problem.tilt_at(pair.j, b) - log_sum;
    take_log_step<Real>(row_potential, a, b - cost + log_f + column.log_importance,
                        problem.log_step_size(launch.batch_start, row.probability));
    take_log_step<Real>(column_potential, b, a - cost + row.log_importance,
                        problem.log_step_size(launch.batch_start, column.probability));
  }
}

/// Launched with one thread.
template <class Real>
__global__ void take_steps_in_sequence(const __grid_constant__ SampleLaunch<Real> launch) {
  SequentialSteps steps(launch.problem);
  for (Index sample = launch.first; sample < launch.first + launch.count; ++sample) {
    const DrawnPair pair = draw_pair(launch.problem, sample);
    steps.take(sample, pair.i, pair.j, scaled_cost(launch, pair, sample));
  }
  *launch.problem.log_sum = steps.log_sum();
}

/// The pairs that a functor must evaluate before their steps are taken.
struct ListPairs {
  SamplingProblem problem;
  Index first;
  Id* sources;
  Id* supports;

  __device__ void operator()(Index s) const {
    const DrawnPair pair = draw_pair(problem, first + s);
    sources[s] = problem.source.side.ids[pair.i];
    supports[s] = problem.support.side.ids[pair.j];
  }
};

/// S in two launches: each block's share from the support, then their total as a logarithm.
template <bool Final>
__global__ void __launch_bounds__(kReduceThreads, kResidentReduceBlocks)
    reduce_sum(const __grid_constant__ SamplingProblem problem, Index count, LogSum* parts) {
  LogSum total;
  for (Index j = thread_in_grid(); j < count; j += threads_in_grid()) {
    total = LogSum::join(total, Final ? parts[j] : term_of_sum(problem, j));
  }
  total = reduce_block(total, [](LogSum x, LogSum y) { return LogSum::join(x, y); });
  if (threadIdx.x != 0) return;
  if constexpr (Final) {
    *problem.log_sum = total.value();
  } else {
    parts[blockIdx.x] = total;
  }
}

}  // namespace sower::kernels::cuda
