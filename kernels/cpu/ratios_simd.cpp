#include "kernels/cpu/flush_to_zero.hpp"
#include "kernels/cpu/ratio_passes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/ratios_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/log-inl.hpp"
#include "kernels/cpu/ratio_tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

HWY_NOINLINE void multiply(const Lane& x, const Lane& y, Index size, Lane& out) {
  for (Index r = 0; r < size; r += kDoubleLanes) out.store(hn::Mul(x.load(r), y.load(r)), r);
}

/// With zeros behind them.
void copy_rows(const double* values, Index count, Lane& out) {
  std::fill(std::copy_n(values, count, out.at), out.at + kRatioRows, 0);
}

void summarise_tile(const SummariseRows& op, RatioTile& tile, Index first, Index count) {
  const RowStatistic statistic = op.statistic;
  const Index size = tile.size();
  Lane ratios;
  Lane about{};
  Lane totals{};
  Lane sums{};
  if (statistic == RowStatistic::spread) copy_rows(op.about + first, count, about);
  for (Index c = 0; c < op.table.columns; ++c) {
    if (!tile.ratios(c, ratios)) {
      if (statistic != RowStatistic::rank) continue;
      ratios = {};
    }
    for (Index r = 0; r < size; r += kDoubleLanes)
      totals.store(hn::Add(totals.load(r), ratios.load(r)), r);
    for (Index r = 0; statistic != RowStatistic::softmin && r < tile.size(); r += kDoubleLanes) {
      auto term = hn::IfThenElseZero(hn::Lt(totals.load(r), spread(op.level)), spread(1));
      if (statistic != RowStatistic::rank) {
        const auto value = hn::Sub(spread(op.values[c]), about.load(r));
        term = hn::Mul(ratios.load(r),
                       statistic == RowStatistic::mean ? value : hn::Mul(value, value));
      }
      sums.store(hn::Add(sums.load(r), term), r);
    }
  }
  for (Index r = 0; statistic != RowStatistic::rank && r < tile.size(); r += kDoubleLanes) {
    const auto total = totals.load(r);
    sums.store(
        statistic == RowStatistic::softmin
            ? hn::IfThenElse(hn::Lt(total, spread(DBL_MIN)), spread(kInfinity),
                             hn::Sub(tile.offsets().load(r), log_of_scaled(total, spread(0))))
            : hn::Div(sums.load(r), hn::Max(total, spread(DBL_MIN))),
        r);
  }
  std::copy_n(sums.at, count, op.out + first);
}

void summarise_rows(const SummariseRows& op, Index begin, Index end) {
  const FlushToZero flush;
  RatioTile tile(op.table);
  for (Index first = begin; first < end; first += kRatioRows) {
    const Index count = lesser(kRatioRows, end - first);
    tile.load(first, count);
    if (op.table.offsets == nullptr) tile.offset_by_largest();
    summarise_tile(op, tile, first, count);
  }
}

/// The sum of the terms, each times its row's curvature.
double curvature_sum(const SumColumns& op, const RatioTile& tile, const Lane& terms, Index c, int k,
                     int l) {
  const NoiseView& noise = op.table.noise;
  if (noise.kind == NoiseKind::gaussian)
    return k == l ? 2 * dot(terms, tile.term(k), tile.size()) : 0;
  if (noise.kind == NoiseKind::correlated) {
    const int entry = noise.dimension + triangle_size(noise.dimension) + triangle_entry(k, l);
    return 2 * dot(terms, tile.term(entry), tile.size());
  }
  const double* y = op.table.record(c);
  Lane curvatures;
  tile.mix_factors(-y[CountColumn::kBendA], -y[CountColumn::kBendB], curvatures);
  return dot(terms, curvatures, tile.size());
}

void add_derivatives(const SumColumns& op, const RatioTile& tile, const Lane& terms, Index c,
                     std::vector<Lane>& scores, double* sums) {
  const int dimension = op.table.noise.dimension;
  const bool wants_hessian = op.moments == Moments::hessian;
  for (int k = 0; k < dimension; ++k) {
    Lane& score = scores[wants_hessian ? k : 0];
    if (wants_hessian) tile.scores(c, k, score);
    sums[1 + k] += wants_hessian ? dot(terms, score, tile.size()) : tile.slope(c, k, terms, score);
    if (op.moments == Moments::gradient) continue;
    const double curvature = curvature_sum(op, tile, terms, c, k, k);
    sums[1 + dimension + k] += curvature;
    if (!wants_hessian) continue;
    Lane slopes;
    multiply(terms, score, tile.size(), slopes);
    for (int l = 0; l <= k; ++l) {
      sums[1 + 2 * dimension + triangle_entry(k, l)] +=
          dot(slopes, scores[l], tile.size()) -
          (l == k ? curvature : curvature_sum(op, tile, terms, c, k, l));
    }
  }
}

void sum_columns(const SumColumns& op, Index slice, Index begin, Index end) {
  const FlushToZero flush;
  const RatioTable& table = op.table;
  const int width = moment_count(op.moments, table.noise.dimension);
  double* parts = op.parts + slice * table.columns * width;
  std::fill(parts + begin * width, parts + end * width, 0);
  RatioTile tile(table);
  Lane weights;
  Lane terms;
  std::vector<Lane> scores(op.moments == Moments::hessian ? table.noise.dimension : 1);
  const Index last = lesser(table.rows, (slice + 1) * op.slices.rows);
  for (Index first = slice * op.slices.rows; first < last; first += kRatioRows) {
    const Index count = lesser(kRatioRows, last - first);
    tile.load(first, count);
    copy_rows(op.weights + first, count, weights);
    for (Index c = begin; c < end; ++c) {
      if (!tile.ratios(c, terms)) continue;
      parts[c * width] += dot(terms, weights, tile.size());
      if (op.moments == Moments::value) continue;
      multiply(terms, weights, tile.size(), terms);
      add_derivatives(op, tile, terms, c, scores, parts + c * width);
    }
  }
}

/// Four features by three fill the sixteen registers of AVX2.
constexpr Index kLeftFeatures = 4;
constexpr Index kRightFeatures = 3;

/// `places` are the features' rows in the square. There are spare features behind them.
void add_products(const Lane* features, const std::vector<Index>& places, Index rows, Index size,
                  double* square) {
  const Index count = std::ssize(places);
  for (Index left = 0; left < count; left += kLeftFeatures) {
    for (Index right = 0; right < lesser(count, left + kLeftFeatures); right += kRightFeatures) {
      Vec<double> sums[kLeftFeatures][kRightFeatures];
      for (auto& row : sums) std::fill_n(row, kRightFeatures, spread(0));
      for (Index r = 0; r < rows; r += kDoubleLanes) {
        for (Index a = 0; a < kLeftFeatures; ++a) {
          const auto x = features[left + a].load(r);
          for (Index b = 0; b < kRightFeatures; ++b)
            sums[a][b] = hn::MulAdd(x, features[right + b].load(r), sums[a][b]);
        }
      }
      double totals[kLeftFeatures][kRightFeatures];
      for (Index a = 0; a < kLeftFeatures; ++a) {
        for (Index b = 0; b < kRightFeatures; ++b) totals[a][b] = total_of(sums[a][b]);
      }
      for (Index a = left; a < lesser(count, left + kLeftFeatures); ++a) {
        for (Index b = right; b < lesser(a + 1, right + kRightFeatures); ++b)
          square[places[a] * size + places[b]] += totals[a - left][b - right];
      }
    }
  }
}

void sum_products(const SumProducts& op, Index slice) {
  const FlushToZero flush;
  const RatioTable& table = op.table;
  const Index size = op.size();
  double* square = op.parts + slice * size * size;
  std::fill_n(square, size * size, 0);
  RatioTile tile(table);
  Lane roots;
  std::vector<Lane> features(size + kLeftFeatures);
  std::vector<Index> places;
  const Index last = lesser(table.rows, (slice + 1) * op.slices.rows);
  for (Index first = slice * op.slices.rows; first < last; first += kRatioRows) {
    const Index count = lesser(kRatioRows, last - first);
    tile.load(first, count);
    copy_rows(op.weights + first, count, roots);
    for (Index r = 0; r < tile.size(); r += kDoubleLanes) roots.store(hn::Sqrt(roots.load(r)), r);
    places.clear();
    for (Index c = 0; c < table.columns; ++c) {
      Lane* own = &features[places.size()];
      if (!tile.ratios(c, own[0])) continue;
      multiply(own[0], roots, tile.size(), own[0]);
      for (int f = 0; f < op.features_of_column(); ++f) {
        places.push_back(c * op.features_of_column() + f);
        if (f == 0) continue;
        tile.scores(c, f - 1, own[f]);
        multiply(own[0], own[f], tile.size(), own[f]);
      }
    }
    features[places.size()] = roots;
    places.push_back(size - 1);
    add_products(features.data(), places, tile.size(), size, square);
  }
}

}  // namespace
}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels::cpu {

HWY_EXPORT(summarise_rows);
HWY_EXPORT(sum_columns);
HWY_EXPORT(sum_products);

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index count, const SummariseRows& op) {
  const Index grain =
      round_up(divide_up(kRatioTaskPairs, greater<Index>(op.table.columns, 1)), kRatioRows);
  pool.run_ranges(count, grain, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(summarise_rows)(op, begin, end);
  });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index /*count*/, const SumColumns& op) {
  const Index columns = op.table.columns;
  // A matrix is read along its rows, so there a task takes them whole.
  const Index run = op.table.noise.dimension == 0 ? columns : kRatioColumns;
  const Index runs = divide_up(columns, run);
  const Index tasks = op.slices.count * runs;
  const Index grain = op.table.rows * columns < kRatioTaskPairs ? tasks : 1;
  pool.for_each(tasks, grain, [&](Index task) {
    const Index begin = task % runs * run;
    HWY_DYNAMIC_DISPATCH(sum_columns)(op, task / runs, begin, lesser(columns, begin + run));
  });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index /*count*/, const SumProducts& op) {
  pool.for_each(op.slices.count, 1,
                [&](Index slice) { HWY_DYNAMIC_DISPATCH(sum_products)(op, slice); });
}

}  // namespace sower::kernels::cpu
#endif
