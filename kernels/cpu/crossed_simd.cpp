// Crossed draws: a block's points are gathered into the dense kernel's panels and records, and each
// of its tiles is summed both ways.

#include "kernels/common/crossing.hpp"
#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/simd_kernels.hpp"

#include <algorithm>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/crossed_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/draws-inl.hpp"
#include "kernels/cpu/table_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

/// 2^x where that is a normal number. Adding to the exponent's bits spares the multiplier, which is
/// the busiest unit here.
template <class Real>
HWY_INLINE Vec<Real> normal_power_of_two(Vec<Real> x) {
  const Tag<Real> d;
  const hn::RebindToSigned<Tag<Real>> integers;
  constexpr Real kUnbiasedRounder = kRounder<Real> + kLowestExponent<Real>;
  const PowerOfTwo<Real> power = split_power_of_two<Real>(x, hn::Set(d, kUnbiasedRounder));
  return hn::BitCast(
      d, hn::Add(hn::BitCast(integers, power.fraction), hn::BitCast(integers, power.whole)));
}

template <class Real>
class Crossing {
 public:
  explicit Crossing(const CrossedRun& run)
      : run_(run),
        problem_(*run.problem),
        pass_(crossing_pass(problem_)),
        dimension_(pass_.cost.dimension),
        scale_(pass_.scaling().before),
        padded_(round_up(lesser(run.draws.block, run.draws.count), kPadding)),
        storage_(allocate_aligned<Real>(padded_ * (2 * dimension_ + 5))),
        panels_(storage_.get()),
        records_(panels_ + padded_ * dimension_),
        row_biases_(records_ + padded_ * (dimension_ + 1)),
        row_weights_(row_biases_ + padded_),
        column_weights_(row_weights_ + padded_),
        row_sums_(column_weights_ + padded_) {
    if (dimension_ > 0) return;
    ids_.resize(2 * padded_);
    potentials_.resize(padded_);
    pass_.rows.ids = ids_.data();
    pass_.columns.ids = ids_.data() + padded_;
    pass_.potential = {potentials_.data()};
  }

  void run() {
    const Batch& draws = run_.draws;
    draw_samples(problem_, draws, run_.rows.points, run_.columns.points);
    for (Index offset = 0; offset < draws.count; offset += draws.block) {
      const Index size = draws.part(offset, draws.block).count;
      gather_rows(offset, size);
      gather_columns(offset, size);
      sum_tiles(offset, size);
    }
  }

 private:
  static constexpr Index kRows = kPanelRows<Real>;
  static constexpr Index kPadding = greater(kRows, kColumnBlock);
  /// In base 2. Values and weights below it are of no account, and their products would be
  /// subnormal, which is slow.
  static constexpr Real kFaintest = -60;

  /// Where a tile's sums go.
  struct Sums {
    Index row;
    Index columns;
    const Real* column_weights;
    Real* column_sums;
  };

  /// Looks past the block's end, so that the next one's first points arrive during the tiles.
  HWY_INLINE void prefetch(const SampledSide& side, const Id* points, Index draw) const {
    constexpr Index kDoublesInLine = 8;
    constexpr Index kMostDoubles = 8 * kDoublesInLine;  // the hardware follows a longer point
    if (draw + kCrossedDrawsAhead >= run_.draws.count) return;
    const Index point = points[draw + kCrossedDrawsAhead];
    __builtin_prefetch(side.potential + point);
    if (side.odds != nullptr) __builtin_prefetch(side.odds + point);
    if (dimension_ == 0) return;
    const double* x = side.side.points + point * dimension_;
    const Index last = lesser(dimension_, kMostDoubles) - 1;
    for (Index k = 0; k < last; k += kDoublesInLine) __builtin_prefetch(x + k);
    __builtin_prefetch(x + last);
  }

  /// Padding has no weight.
  void gather_rows(Index offset, Index size) {
    const SampledSide side = problem_.source;
    for (Index t = 0; t < round_up(size, kRows); ++t) {
      const Index draw = offset + lesser(t, size - 1);
      prefetch(side, run_.rows.points, draw);
      const Id i = run_.rows.points[draw];
      Real* lane = panels_ + t / kRows * kRows * dimension_ + t % kRows;
      for (Index k = 0; k < dimension_; ++k) {
        lane[k * kRows] = static_cast<Real>(scale_ * side.side.points[i * dimension_ + k]);
      }
      if (dimension_ == 0) ids_[t] = side.side.ids[i];
      const DrawOdds odds = side.odds_of(i);
      row_biases_[t] = static_cast<Real>(drawn_bias(pass_, side.side, i, side.potential[i]));
      row_weights_[t] = static_cast<Real>(weight_exponent(odds.log_importance));
      run_.rows.step_sizes[draw] =
          problem_.log_step_size(run_.draws.pairs_before, size, odds.probability);
    }
    exponentiate_weights(row_weights_, size);
  }

  void gather_columns(Index offset, Index size) {
    const SampledSide side = problem_.support;
    for (Index s = 0; s < round_up(size, kColumnBlock); ++s) {
      const Index draw = offset + lesser(s, size - 1);
      prefetch(side, run_.columns.points, draw);
      const Id j = run_.columns.points[draw];
      const double potential = side.potential[j];
      Real* record = records_ + s * (dimension_ + 1);
      for (Index k = 0; k < dimension_; ++k) {
        record[k] = static_cast<Real>(scale_ * side.side.points[j * dimension_ + k]);
      }
      record[dimension_] = static_cast<Real>(drawn_bias(pass_, side.side, j, potential));
      if (dimension_ == 0) {
        ids_[padded_ + s] = side.side.ids[j];
        potentials_[s] = pass_.epsilon * potential;
      }
      column_weights_[s] =
          static_cast<Real>(weight_exponent(problem_.log_column_weight(j, potential)));
      run_.columns.step_sizes[draw] =
          problem_.log_step_size(run_.draws.pairs_before, size, side.odds_of(j).probability);
    }
    exponentiate_weights(column_weights_, size);
  }

  static void exponentiate_weights(Real* weights, Index size) {
    const Tag<Real> d;
    const Index padded = round_up(size, kPadding);
    std::fill(weights + size, weights + padded, kFaintest);
    for (Index t = 0; t < padded; t += kLanes<Real>) {
      const auto exponents = hn::Load(d, weights + t);
      const auto counts = hn::Gt(exponents, hn::Set(d, kFaintest));
      hn::Store(hn::IfThenElseZero(counts, power_of_two<Real>(exponents)), d, weights + t);
    }
  }

  void sum_tiles(Index offset, Index size) {
    const Tag<Real> d;
    const TileFiller<Real> fill = choose_filler<Real>(pass_);
    const auto arc_factor = static_cast<Real>(pass_.scaling().after);
    const Real share = 1 / static_cast<Real>(size);
    Real* row_means = static_cast<Real*>(run_.rows.means) + offset;
    Real* column_means = static_cast<Real*>(run_.columns.means) + offset;
    Tile<Real> tile;
    // A vector for each column, so that lanes are added only once a block.
    HWY_ALIGN Real column_sums[kTileColumns * kLanes<Real>];
    std::fill_n(row_sums_, padded_, Real{0});
    for (Index first = 0; first < size; first += kTileColumns) {
      const Index count = lesser(kTileColumns, size - first);
      tile.columns = round_up(count, kColumnBlock);
      std::fill_n(column_sums, tile.columns * kLanes<Real>, Real{0});
      for (Index row = 0; row < size; row += kRows) {
        const TileInput<Real> input{panels_ + row * dimension_, records_ + first * (dimension_ + 1),
                                    pass_.cost.dimension, arc_factor};
        const Sums sums{row, tile.columns, column_weights_ + first, column_sums};
        switch (pass_.uses_product() ? dimension_ : 0) {
          case 2: sum_products<2>(input, sums); continue;
          case 3: sum_products<3>(input, sums); continue;
          default: break;
        }
        if (fill != nullptr) {
          fill(input, tile);
        } else {
          table_.fill(pass_, pass_.rows.slice(row, lesser(kRows, size - row), 0), first, count,
                      tile);
        }
        sum_both_ways(sums, [&tile](Index c, Index v) HWY_ATTR {
          return hn::Load(Tag<Real>(), tile.exponents + c * kRows + v * kLanes<Real>);
        });
      }
      for (Index c = 0; c < count; ++c) {
        const auto lanes = hn::Load(d, column_sums + c * kLanes<Real>);
        column_means[first + c] = share * hn::GetLane(hn::SumOfLanes(d, lanes));
      }
    }
    for (Index t = 0; t < size; ++t) row_means[t] = share * row_sums_[t];
    if (problem_.additive()) return;
    for (Index s = 0; s < size; ++s) {
      const float probability =
          problem_.support.odds_of(run_.columns.points[offset + s]).probability;
      column_means[s] = bounded_column_mean(column_means[s], size, column_weights_[s], probability);
    }
  }

  /// In few dimensions, storing the tile would take as long as computing it.
  template <int Dimension>
  HWY_INLINE void sum_products(const TileInput<Real>& input, const Sums& sums) {
    const Tag<Real> d;
    Vec<Real> x[2][Dimension];
    for (Index v = 0; v < 2; ++v) {
      for (Index k = 0; k < Dimension; ++k)
        x[v][k] = hn::Load(d, input.panel + k * kRows + v * kLanes<Real>);
    }
    sum_both_ways(sums, [&x, d, records = input.records](Index c, Index v) HWY_ATTR {
      const Real* record = records + c * (Dimension + 1);
      auto t = hn::Set(d, record[Dimension]);
#pragma GCC unroll 4
      for (Index k = 0; k < Dimension; ++k) t = hn::MulAdd(x[v][k], hn::Set(d, record[k]), t);
      return t;
    });
  }

  /// exponents(c, v) is the tile's column c, at vector v of the panel.
  template <class Exponents>
  HWY_INLINE void sum_both_ways(const Sums& into, const Exponents& exponents) {
    const Tag<Real> d;
    const Index row = into.row;
    const Real* HWY_RESTRICT column_weights = into.column_weights;
    Real* HWY_RESTRICT column_sums = into.column_sums;
    const auto lowest = hn::Set(d, kFaintest);
    const auto highest = hn::Set(d, static_cast<Real>(kLargestPairExponent));
    Vec<Real> biases[2];
    Vec<Real> weights[2];
    Vec<Real> sums[2];
    for (Index v = 0; v < 2; ++v) {
      biases[v] = hn::Load(d, row_biases_ + row + v * kLanes<Real>);
      weights[v] = hn::Load(d, row_weights_ + row + v * kLanes<Real>);
      sums[v] = hn::Load(d, row_sums_ + row + v * kLanes<Real>);
    }
    const Index columns = into.columns;
#pragma GCC unroll 4
    for (Index c = 0; c < columns; ++c) {
      const auto column_weight = hn::Set(d, column_weights[c]);
      auto column_sum = hn::Load(d, column_sums + c * kLanes<Real>);
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        const auto t = hn::Add(exponents(c, v), biases[v]);
        const auto value = normal_power_of_two<Real>(hn::Min(hn::Max(t, lowest), highest));
        sums[v] = hn::MulAdd(value, column_weight, sums[v]);
        column_sum = hn::MulAdd(value, weights[v], column_sum);
      }
      hn::Store(column_sum, d, column_sums + c * kLanes<Real>);
    }
    for (Index v = 0; v < 2; ++v) hn::Store(sums[v], d, row_sums_ + row + v * kLanes<Real>);
  }

  const CrossedRun& run_;
  const SamplingProblem& problem_;
  PairPass pass_;
  Index dimension_;
  double scale_;
  Index padded_;
  /// One block's arrays, which follow.
  hwy::AlignedFreeUniquePtr<Real[]> storage_;
  Real* panels_;
  Real* records_;
  Real* row_biases_;
  Real* row_weights_;
  Real* column_weights_;
  Real* row_sums_;
  /// For a matrix or a functor.
  std::vector<Id> ids_;
  std::vector<double> potentials_;
  TableTiles<Real> table_;
};

}  // namespace

void cross_draws(const CrossedRun& run) {
  if (run.problem->single_precision) {
    Crossing<float>(run).run();
  } else {
    Crossing<double>(run).run();
  }
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(cross_draws);

void cross_draws(const CrossedRun& run) { HWY_DYNAMIC_DISPATCH(cross_draws)(run); }

}  // namespace sower::kernels::cpu
#endif
