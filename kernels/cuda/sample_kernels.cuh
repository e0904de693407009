#pragma once

// Samples of one pair, and the periodic reduction.

#include "kernels/common/pair_pass.hpp"
#include "kernels/common/periodic_sums.hpp"
#include "kernels/cuda/atomic_steps.cuh"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/draws.cuh"

namespace sower::kernels::cuda {

template <class Real>
struct SampleLaunch {
  StepLaunch steps;
  /// Scaled coordinates, zero-padded to whole packets.
  const Packet<Real>* source_records = nullptr;
  const Packet<Real>* support_records = nullptr;
  int packets_per_point = 0;
  /// What is left of 1 / epsilon after scaling the points.
  double cost_factor = 1;
};

template <class Real>
__device__ __forceinline__ double scaled_cost(const SampleLaunch<Real>& launch, DrawnPair pair,
                                              Index sample) {
  const SamplingProblem& problem = launch.steps.problem;
  const CostKind kind = problem.cost.kind;
  if (kind == CostKind::functor) {
    return launch.cost_factor * launch.steps.costs[sample - launch.steps.batch.first];
  }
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

/// One sampled pair a thread, at a time.
template <class Real>
__global__ void __launch_bounds__(kSampleThreads)
    take_steps(const __grid_constant__ SampleLaunch<Real> launch) {
  const SamplingProblem& problem = launch.steps.problem;
  const Batch& batch = launch.steps.batch;
  LogSteps<Real> rows(launch.steps.rows);
  LogSteps<Real> columns(launch.steps.columns);
  for (Index sample = batch.first + thread_in_grid(); sample < batch.end();
       sample += threads_in_grid()) {
    const DrawnPair pair = draw_pair(problem, sample, problem.group_of_block(sample));
    double& row_potential = problem.source.potential[pair.i];
    double& column_potential = problem.support.potential[pair.j];
    const double a = SharedPotential(row_potential).load(kRelaxed);
    const double b = SharedPotential(column_potential).load(kRelaxed);
    const double cost = scaled_cost(launch, pair, sample);
    if (problem.additive()) {
      const AdditiveStep step =
          additive_step_of_pair<Real>(problem, sample, a, b, cost, *problem.log_sum);
      atomicAdd(&row_potential, step.a);
      atomicAdd(&column_potential, step.b);
      continue;
    }
    const DrawOdds row = problem.source.odds_of(pair.i);
    const float column_probability = problem.support.odds_of(pair.j).probability;
    rows.take(pair.i, row.probability, a, b - cost + problem.log_column_weight(pair.j, b),
              problem.log_step_size(batch.pairs_before, 1, row.probability));
    columns.take(pair.j, column_probability, b, a - cost + row.log_importance,
                 problem.log_step_size(batch.pairs_before, 1, column_probability));
  }
  rows.flush();
  columns.flush();
}

/// Launched with one thread.
template <class Real>
__global__ void take_steps_in_sequence(const __grid_constant__ SampleLaunch<Real> launch) {
  const SamplingProblem& problem = launch.steps.problem;
  SequentialSteps steps(problem);
  for (Index sample = launch.steps.batch.first; sample < launch.steps.batch.end(); ++sample) {
    const DrawnPair pair = draw_pair(problem, sample, 0);
    steps.take(sample, pair.i, pair.j, scaled_cost(launch, pair, sample));
  }
  *problem.log_sum = steps.log_sum();
}

/// S and the gradient's sums, in two launches: each block's share of the terms, then their total.
template <bool Final>
__global__ void __launch_bounds__(kReduceThreads, kResidentReduceBlocks)
    reduce_periodically(const __grid_constant__ PeriodicTerms terms, Index count,
                        PeriodicSums* parts) {
  PeriodicSums total;
  for (Index k = thread_in_grid(); k < count; k += threads_in_grid()) {
    total = PeriodicSums::join(total, Final ? parts[k] : terms(k));
  }
  total = reduce_block(
      total, [](const PeriodicSums& x, const PeriodicSums& y) { return PeriodicSums::join(x, y); });
  if (threadIdx.x != 0) return;
  if constexpr (Final) {
    terms.finish(total);
  } else {
    parts[blockIdx.x] = total;
  }
}

}  // namespace sower::kernels::cuda
