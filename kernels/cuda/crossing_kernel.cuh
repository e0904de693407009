#pragma once

// Crossed draws. A block of threads takes one block of draws at a time. Its threads draw, and
// gather their points into the dense kernel's records; they walk its tiles, summing each both ways;
// and each thread then takes the steps of its own draws, with atomics.

#include "kernels/common/crossing.hpp"
#include "kernels/cuda/atomic_steps.cuh"
#include "kernels/cuda/draws.cuh"
#include "kernels/cuda/tiles.cuh"

namespace sower::kernels::cuda {

template <class Real>
struct Drawn {
  double potential;
  Id point;
  Real bias;
  Real weight;
  Real sum;
};

/// The arrays hold `padded` rows and then as many columns, for each block of threads. They are in
/// global memory, since shared memory would hold too few blocks a multiprocessor.
template <class Real>
struct CrossingLaunch {
  StepLaunch steps;
  int padded = 0;
  Drawn<Real>* drawn = nullptr;
  /// For points: `stride` numbers a draw.
  Real* records = nullptr;
  int stride = 0;
  CostScaling scaling{};
  /// For a matrix or a functor.
  Id* ids = nullptr;
  double* potentials = nullptr;
};

/// Keeps a thread's rows' sums in registers, and leaves its share of each column's in `shares`.
template <class Real, class Tiles>
struct FoldBothWays {
  static constexpr int kSharesPerColumn = Tiles::kThreads / Tiles::kLanesPerRow;
  /// The odd length puts the columns in different banks.
  using Shares = Real[Tiles::kColumns][kSharesPerColumn + 1];

  const Drawn<Real>* columns;
  Shares& shares;
  Index first_column = 0;
  Real biases[Tiles::kRows] = {};
  Real weights[Tiles::kRows] = {};
  Real sums[Tiles::kRows] = {};

  template <int Count, class ColumnOf>
  __device__ __forceinline__ void operator()(const Real (&exponents)[Tiles::kRows][Count],
                                             const ColumnOf& column_of) {
    constexpr auto kHighest = static_cast<Real>(kLargestPairExponent);
#pragma unroll
    for (int c = 0; c < Count; ++c) {
      const Real column_weight = columns[column_of(c)].weight;
      Real share = 0;
#pragma unroll
      for (int r = 0; r < Tiles::kRows; ++r) {
        const Real value = power_of_two(std::fmin(exponents[r][c] + biases[r], kHighest));
        sums[r] += column_weight * value;
        share += weights[r] * value;
      }
      const auto in_tile = static_cast<int>(column_of(c) - first_column);
      shares[in_tile][threadIdx.x / Tiles::kLanesPerRow] = share;
    }
  }
};

template <class Real, class Tiles>
class BlockOfDraws {
 public:
  /// The launch's block of draws number `number`.
  __device__ __forceinline__ BlockOfDraws(const CrossingLaunch<Real>& launch, Index number)
      : launch_(launch),
        problem_(launch.steps.problem),
        number_(number),
        block_(
            launch.steps.batch.part(number * launch.steps.batch.block, launch.steps.batch.block)),
        size_(static_cast<int>(block_.count)),
        rows_(Index{blockIdx.x} * 2 * launch.padded),
        columns_(rows_ + launch.padded) {}

  /// Padding has no weight. It comes in whole warps, as the shuffles need.
  __device__ __forceinline__ void draw() const {
    const Id group = problem_.group_of_block(block_.first);
    for (int t = thread(); t < round_up(size_, Tiles::kBlockRows); t += Tiles::kThreads) {
      const DrawnPair pair = draw_pair(problem_, block_.first + lesser(t, size_ - 1), group);
      const double a = SharedPotential(problem_.source.potential[pair.i]).load(kRelaxed);
      const double b = SharedPotential(problem_.support.potential[pair.j]).load(kRelaxed);
      const double padding = t < size_ ? 0 : -kInfinity;
      gather(problem_.source.side, pair.i, a,
             problem_.source.odds_of(pair.i).log_importance + padding, rows_ + t);
      gather(problem_.support.side, pair.j, b, problem_.log_column_weight(pair.j, b) + padding,
             columns_ + t);
    }
  }

  __device__ __forceinline__ void sum() const {
    using Fold = FoldBothWays<Real, Tiles>;
    __shared__ typename Fold::Shares shares;
    const TileInput<Real> input = tile_input();
    Drawn<Real>* rows = launch_.drawn + rows_;
    Drawn<Real>* columns = launch_.drawn + columns_;
    for (int first_row = 0; first_row < size_; first_row += Tiles::kBlockRows) {
      Tiles tiles(input, first_row);
      Fold fold{columns, shares};
#pragma unroll
      for (int r = 0; r < Tiles::kRows; ++r) {
        fold.biases[r] = rows[first_row + Tiles::row(r)].bias;
        fold.weights[r] = rows[first_row + Tiles::row(r)].weight;
      }
      for (; fold.first_column < size_; fold.first_column += Tiles::kColumns) {
        tiles.visit(fold.first_column, fold);
        __syncthreads();  // shares written
        if (thread() < Tiles::kColumns) {
          Real total = 0;
#pragma unroll
          for (int k = 0; k < Fold::kSharesPerColumn; ++k) total += shares[thread()][k];
          columns[fold.first_column + thread()].sum += total;
        }
        __syncthreads();  // shares read
      }
#pragma unroll
      for (int r = 0; r < Tiles::kRows; ++r) {
        const Real total = sum_over_lanes<Tiles::kLanesPerRow>(fold.sums[r]);
        if (thread() % Tiles::kLanesPerRow == 0) rows[first_row + Tiles::row(r)].sum = total;
      }
    }
  }

  __device__ __forceinline__ void step(LogSteps<Real>& rows, LogSteps<Real>& columns) const {
    const auto size = static_cast<Real>(size_);
    for (int t = thread(); t < size_; t += Tiles::kThreads) {
      const Drawn<Real> row = launch_.drawn[rows_ + t];
      const Drawn<Real> column = launch_.drawn[columns_ + t];
      if (problem_.additive()) {
        const AdditiveStep step =
            additive_step<Real>(problem_, block_.first + t, column.potential, row.sum / size,
                                column.sum / size, *problem_.log_sum);
        atomicAdd(problem_.source.potential + row.point, step.a);
        atomicAdd(problem_.support.potential + column.point, step.b);
      } else {
        const float probability = problem_.support.odds_of(column.point).probability;
        take_log_step(row, problem_.source.odds_of(row.point).probability, row.sum / size, rows);
        take_log_step(column, probability,
                      bounded_column_mean(column.sum / size, size_, column.weight, probability),
                      columns);
      }
    }
  }

 private:
  static_assert(Tiles::kBlockRows % Tiles::kColumns == 0 && Tiles::kColumns <= Tiles::kThreads);
  static_assert(Tiles::kBlockRows % kWarp == 0);

  __device__ static int thread() { return static_cast<int>(threadIdx.x); }

  template <int Lanes, class Number>
  __device__ __forceinline__ static Number sum_over_lanes(Number value) {
#pragma unroll
    for (int offset = 1; offset < Lanes; offset *= 2) {
      value += __shfl_xor_sync(0xFFFFFFFF, value, offset);
    }
    return value;
  }

  /// Copies a thread's point into its record, and returns its squared norm. Adjacent lanes take
  /// each other's long points together, or every load of a warp would touch 32 cache lines.
  __device__ __forceinline__ double copy_point(const Side& side, Id point, Index slot) const {
    constexpr int kLanes = Tiles::kLanesPerRow > 1 ? kWideDepth : 1;
    const int dimension = problem_.cost.dimension;
    const int lane = thread() % kLanes;
    double own_norm = 0;
#pragma unroll 1
    for (int owner = 0; owner < kLanes; ++owner) {
      const Id id =
          kLanes > 1 ? __shfl_sync(0xFFFFFFFF, point, thread() % kWarp - lane + owner) : point;
      const double* coordinates = side.points + Index{id} * dimension;
      Real* record = launch_.records + (slot - lane + owner) * launch_.stride;
      double norm = 0;
#pragma unroll 4
      for (int k = lane; k < launch_.stride - 1; k += kLanes) {
        const double coordinate = k < dimension ? coordinates[k] : 0;
        norm += coordinate * coordinate;
        record[k] = static_cast<Real>(launch_.scaling.before * coordinate);
      }
      if (problem_.as_product) norm = sum_over_lanes<kLanes>(norm);
      if (owner == lane) own_norm = norm;
    }
    return own_norm;
  }

  __device__ __forceinline__ void gather(const Side& side, Id point, double potential,
                                         double log_weight, Index slot) const {
    const bool geometry = problem_.cost.has_geometry();
    const double norm = geometry ? copy_point(side, point, slot) : 0;
    const auto bias = static_cast<Real>(drawn_bias(crossing_pass(problem_), potential, norm));
    const Real weight = power_of_two(static_cast<Real>(weight_exponent(log_weight)));
    launch_.drawn[slot] = {potential, point, bias, weight, 0};
    if (geometry) {
      launch_.records[(slot + 1) * launch_.stride - 1] = bias;
    } else {
      launch_.ids[slot] = side.ids[point];
      launch_.potentials[slot] = problem_.epsilon * potential;
    }
  }

  [[nodiscard]] __device__ __forceinline__ TileInput<Real> tile_input() const {
    TileInput<Real> input{crossing_pass(problem_)};
    if (problem_.cost.has_geometry()) {
      input.row_records = launch_.records + rows_ * launch_.stride;
      input.column_records = launch_.records + columns_ * launch_.stride;
      input.stride = launch_.stride;
      input.arc_factor = static_cast<Real>(launch_.scaling.after);
      return input;
    }
    input.pass.rows = {size_, nullptr, launch_.ids + rows_};
    input.pass.columns = {size_, nullptr, launch_.ids + columns_};
    input.pass.potential = {launch_.potentials + columns_};
    if (const double* costs = launch_.steps.costs) {
      input.costs = costs + number_ * block_.block * block_.block;
    }
    return input;
  }

  __device__ __forceinline__ void take_log_step(const Drawn<Real>& drawn, float probability,
                                                Real mean, LogSteps<Real>& steps) const {
    const double log_mean = std::log(mean);
    steps.take(drawn.point, probability, drawn.potential, log_mean - drawn.potential,
               problem_.log_step_size(block_.pairs_before, size_, probability));
  }

  const CrossingLaunch<Real>& launch_;
  const SamplingProblem& problem_;
  Index number_;
  Batch block_;
  int size_;
  /// Where this block of threads' rows and columns start in the launch's arrays.
  Index rows_;
  Index columns_;
};

template <class Real, class Tiles>
__global__ void __launch_bounds__(Tiles::kThreads)
    cross_draws(const __grid_constant__ CrossingLaunch<Real> launch) {
  LogSteps<Real> rows(launch.steps.rows);
  LogSteps<Real> columns(launch.steps.columns);
  for (Index number = blockIdx.x; number < launch.steps.batch.blocks(); number += gridDim.x) {
    const BlockOfDraws<Real, Tiles> block(launch, number);
    block.draw();
    __syncthreads();  // draws gathered
    block.sum();
    __syncthreads();  // sums complete
    // A thread's steps read only its own slots, so it may go on to draw into them.
    block.step(rows, columns);
  }
  rows.flush();
  columns.flush();
}

}  // namespace sower::kernels::cuda
