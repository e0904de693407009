#pragma once

// Sums over the likelihood ratios of observations under components, which are never stored.

#include "kernels/common/log_sum.hpp"
#include "kernels/common/noise.hpp"

#include <sower/detail/cost_functor.hpp>

namespace sower::kernels {

/// A ratio is cut to the exponential of this, which keeps the product of two finite.
inline constexpr double kLogRatioCap = 300;

/// ratio(r, c) = exp(offsets[r] + biases[c] - cost). A list that is left out counts from 0, and
/// offsets or biases that are left out are 0.
struct RatioTable {
  NoiseView noise;
  Index rows = 0;
  const Id* row_ids = nullptr;
  Index columns = 0;
  const Id* column_ids = nullptr;
  const double* records = nullptr;
  const double* offsets = nullptr;
  const double* biases = nullptr;
  /// A back end may drop a ratio whose log is below this.
  double negligible = -50;
  /// Without a list, the first row.
  Index first_row = 0;

  [[nodiscard]] SOWER_HD Index row(Index r) const {
    return row_ids != nullptr ? row_ids[r] : first_row + r;
  }
  [[nodiscard]] SOWER_HD Index column(Index c) const {
    return column_ids != nullptr ? column_ids[c] : c;
  }
  [[nodiscard]] SOWER_HD const double* record(Index c) const {
    return records + column(c) * noise.record_width();
  }
  [[nodiscard]] SOWER_HD double bias(Index c) const { return biases != nullptr ? biases[c] : 0; }
  /// An infinite one is of a row that nothing explains, whose ratios are all taken for 0.
  [[nodiscard]] SOWER_HD double offset(Index r) const {
    const double given = offsets != nullptr ? offsets[r] : 0;
    return given < kImpossibleCost ? given : -kInfinity;
  }
  [[nodiscard]] SOWER_HD double exponent(Index r, Index c) const {
    return bias(c) - noise.cost(row(r), records, column(c));
  }
  [[nodiscard]] SOWER_HD double ratio(Index r, Index c) const {
    return exp_or_zero(lesser(exponent(r, c) + offset(r), kLogRatioCap));
  }
};

enum class RowStatistic : std::uint8_t {
  /// -log sum_c exp(bias - cost), or infinity. Offsets must be near it, or be left out.
  softmin,
  /// Of the columns' values, weighted by the ratios.
  mean,
  /// Of their squared distances from the row's `about`.
  spread,
  /// How many of the running sums of the ratios are below `level`.
  rank,
};

/// Called for each row.
struct SummariseRows : LoopsOverPoints {
  RatioTable table;
  RowStatistic statistic;
  const double* values;
  const double* about;
  double level;
  double* out;

  SOWER_HD void operator()(Index r) const {
    if (statistic == RowStatistic::softmin) {
      LogSum total;
      for (Index c = 0; c < table.columns; ++c) {
        const double exponent = table.exponent(r, c);
        if (exponent > -kImpossibleCost) total = LogSum::join(total, {exponent, 1});
      }
      out[r] = -total.value();
      return;
    }
    double total = 0;
    double sum = 0;
    for (Index c = 0; c < table.columns; ++c) {
      const double ratio = table.ratio(r, c);
      total += ratio;
      if (statistic == RowStatistic::rank) {
        sum += total < level ? 1 : 0;
      } else {
        sum += statistic == RowStatistic::mean
                   ? ratio * values[c]
                   : ratio * (values[c] - about[r]) * (values[c] - about[r]);
      }
    }
    out[r] = statistic == RowStatistic::rank ? sum : sum / greater(total, DBL_MIN);
  }
};

/// How much of D(y) = sum_r weight ratio(r, y) is wanted. Each includes those before it.
enum class Moments : std::uint8_t {
  value,
  gradient,
  /// With each ratio times the cost's curvature along each coordinate.
  curvatures,
  /// As a triangle.
  hessian,
};

SOWER_HD constexpr int moment_count(Moments moments, int dimension) {
  return moments == Moments::hessian ? 1 + 2 * dimension + triangle_size(dimension)
                                     : 1 + static_cast<int>(moments) * dimension;
}

/// The rows, cut into runs whose sums are kept apart until SumSlices joins them in order.
struct RowSlices {
  Index count;
  Index rows;
};

/// Called for each slice and column. `parts` has, for each slice and column, all its moments.
struct SumColumns : LoopsOverPoints {
  RatioTable table;
  const double* weights;
  Moments moments;
  RowSlices slices;
  double* parts;

  SOWER_HD void operator()(Index entry) const {
    const NoiseView& noise = table.noise;
    const int dimension = noise.dimension;
    const int width = moment_count(moments, dimension);
    const Index c = entry % table.columns;
    const Index first = entry / table.columns * slices.rows;
    double* sums = parts + entry * width;
    for (int m = 0; m < width; ++m) sums[m] = 0;
    double total = 0;
    for (Index r = first; r < lesser(first + slices.rows, table.rows); ++r) {
      const double term = weights[r] * table.ratio(r, c);
      total += term;
      if (moments == Moments::value || term == 0) continue;
      const Index i = table.row(r);
      const double* y = table.record(c);
      for (int k = 0; k < dimension; ++k) {
        const double slope = term * noise.score(i, y, k);
        sums[1 + k] += slope;
        if (moments >= Moments::curvatures)
          sums[1 + dimension + k] += term * noise.curvature(i, y, k, k);
        for (int l = 0; l <= k && moments == Moments::hessian; ++l) {
          sums[1 + 2 * dimension + triangle_entry(k, l)] +=
              slope * noise.score(i, y, l) - term * noise.curvature(i, y, k, l);
        }
      }
    }
    sums[0] = total;
  }
};

/// The weighted products of features: each column's ratio, followed by its gradient if that is
/// wanted, and last a 1. Called for each slice and entry of a square, of which it fills the lower
/// triangle and clears the rest.
struct SumProducts : LoopsOverPoints {
  RatioTable table;
  const double* weights;
  bool with_gradients;
  RowSlices slices;
  double* parts;

  [[nodiscard]] SOWER_HD int features_of_column() const {
    return with_gradients ? 1 + table.noise.dimension : 1;
  }
  [[nodiscard]] SOWER_HD Index size() const { return table.columns * features_of_column() + 1; }

  [[nodiscard]] SOWER_HD double feature(Index r, Index f) const {
    const Index c = f / features_of_column();
    if (c == table.columns) return 1;
    const auto k = static_cast<int>(f % features_of_column()) - 1;
    const double ratio = table.ratio(r, c);
    return k < 0 ? ratio : ratio * table.noise.score(table.row(r), table.record(c), k);
  }

  SOWER_HD void operator()(Index entry) const {
    const Index left = entry / size() % size();
    const Index right = entry % size();
    const Index first = entry / (size() * size()) * slices.rows;
    double total = 0;
    for (Index r = first; right <= left && r < lesser(first + slices.rows, table.rows); ++r)
      total += weights[r] * feature(r, left) * feature(r, right);
    parts[entry] = total;
  }
};

/// Called for each of `width` totals.
struct SumSlices {
  const double* parts;
  Index slices;
  Index width;
  double* totals;

  SOWER_HD void operator()(Index k) const {
    double total = 0;
    for (Index slice = 0; slice < slices; ++slice) total += parts[slice * width + k];
    totals[k] = total;
  }
};

/// For each row of a matrix: its largest entry, or NaN if one is out of range; and a number that
/// equal rows share and others seldom do.
struct SurveyLikelihoods : LoopsOverPoints {
  RealArray matrix;
  Index columns;
  double lowest;
  double* largest;
  double* keys;

  SOWER_HD void operator()(Index i) const {
    double top = lowest;
    double key = 0;
    bool valid = true;
    for (Index j = 0; j < columns; ++j) {
      const double entry = matrix[i * columns + j];
      valid = valid && entry >= lowest && entry <= DBL_MAX;
      top = greater(top, entry);
      key += static_cast<double>(j + 1) * (entry < -DBL_MAX ? 1 : entry);
    }
    largest[i] = valid ? top : NAN;
    keys[i] = key;
  }
};

/// For each observation, that many of its centre's coordinates and then of its terms.
struct ListObservations {
  NoiseView noise;
  int coordinates;
  int terms;
  double* rows;

  SOWER_HD void operator()(Index i) const {
    double* row = rows + i * (coordinates + terms);
    for (int k = 0; k < coordinates; ++k) row[k] = noise.centres[i * noise.dimension + k];
    for (int t = 0; t < terms; ++t) row[coordinates + t] = noise.terms[i * noise.stride + t];
  }
};

/// Answers a request. Called for each pair.
struct NoiseCosts {
  detail::CostRequest request;
  NoiseView noise;
  const double* records;

  SOWER_HD void operator()(Index entry) const {
    store(entry % request.row_count, entry / request.row_count);
  }

  SOWER_HD void store(Index r, Index c) const {
    const double cost =
        noise.cost(request.rows[r], records, request.columns[request.paired ? r : c]);
    request.costs[r * request.row_stride + c * request.column_stride] =
        cost < kImpossibleCost ? cost : kInfinity;
  }
};

/// Multiplies each point by a lower triangle.
struct WhitenPoints {
  double* points;
  const double* triangle;
  int dimension;

  SOWER_HD void operator()(Index i) const {
    double* x = points + i * dimension;
    for (int k = dimension - 1; k >= 0; --k) {
      double white = 0;
      for (int l = 0; l <= k; ++l) white += triangle[triangle_entry(k, l)] * x[l];
      x[k] = white;
    }
  }
};

}  // namespace sower::kernels
