#pragma once

// Reading a plan entry by entry. Those that loop over points are called once for each row.

#include "kernels/common/costs.hpp"

namespace sower::kernels {

/// Turns a row-major tile of costs into exp((row's potential + column's - cost) / epsilon).
struct ExponentiateCosts {
  /// Squares of the results stay in range.
  static constexpr double kLargestExponent = 300;
  double* tile;
  Index columns;
  const double* row_potential;
  /// Null for 0.
  const double* column_potential;
  double epsilon;

  SOWER_HD void operator()(Index entry) const {
    const double column = column_potential != nullptr ? column_potential[entry % columns] : 0;
    const double exponent = (row_potential[entry / columns] + (column - tile[entry])) / epsilon;
    // NaN is a row with no allowed pair. Negligible values would only make products subnormal.
    tile[entry] = exponent > -700 ? std::exp(lesser(exponent, double{kLargestExponent})) : 0;
  }
};

/// Within a row, the plan is proportional to exp(score / epsilon). Not for a functor.
struct Scores {
  CostView cost{};
  Side rows{};
  Side columns{};
  const double* potential = nullptr;

  SOWER_HD double operator()(Index i, Index j) const {
    return potential[j] - pair_cost(cost, rows, i, columns, j);
  }
};

/// The scores of listed pairs.
struct ScorePairs {
  Scores scores;
  const Id* rows;
  const Id* columns;
  double* out;

  SOWER_HD void operator()(Index pair) const {
    if (scores.cost.kind != CostKind::squared) {
      out[pair] = scores(rows[pair], columns[pair]);
      return;
    }
    const Index dimension = scores.cost.dimension;
    const double* x = scores.rows.points + rows[pair] * dimension;
    const double* y = scores.columns.points + columns[pair] * dimension;
    // Four chains, since a single one waits on each addition.
    double sums[4] = {};
    Index k = 0;
    for (; k + 4 <= dimension; k += 4) {
      for (Index c = 0; c < 4; ++c)
        sums[c] += coordinate_term<CostKind::squared>(x[k + c], y[k + c]);
    }
    for (; k < dimension; ++k) sums[0] += coordinate_term<CostKind::squared>(x[k], y[k]);
    out[pair] = scores.potential[columns[pair]] - ((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }
};

/// The `count` best columns of each row, best first. Places left over get -infinity.
struct TopColumns : LoopsOverPoints {
  Scores scores;
  Index count;
  double* best_scores;
  Id* best_columns;
  /// Optional: look only in these `cells_a_row` cells, which start at cell_starts.
  const Id* cells = nullptr;
  Index cells_a_row = 0;
  const Id* cell_starts = nullptr;

  SOWER_HD void operator()(Index i) const {
    for (Index place = i * count; place < (i + 1) * count; ++place) {
      best_scores[place] = -kInfinity;
      best_columns[place] = -1;
    }
    if (cells == nullptr) search(i, 0, scores.columns.count);
    for (Index k = 0; k < cells_a_row; ++k) {
      const Id cell = cells[i * cells_a_row + k];
      if (cell >= 0) search(i, cell_starts[cell], cell_starts[cell + 1]);
    }
  }

  SOWER_HD void search(Index i, Index begin, Index end) const {
    double* best = best_scores + i * count;
    Id* columns = best_columns + i * count;
    double bar = best[count - 1];
    for (Index j = begin; j < end; ++j) {
      const double score = scores(i, j);
      if (!(score > bar)) continue;
      Index place = count - 1;
      for (; place > 0 && best[place - 1] < score; --place) {
        best[place] = best[place - 1];
        columns[place] = columns[place - 1];
      }
      best[place] = score;
      columns[place] = static_cast<Id>(j);
      bar = best[count - 1];
    }
  }
};

/// The columns whose score exceeds their row's bar. Run once without the lists, to set `ends` to
/// each row's count, and again with them, once `ends` is its running sum.
struct ColumnsAbove : LoopsOverPoints {
  Scores scores;
  const double* bars;
  std::uint64_t* ends;
  double* found_scores = nullptr;
  Id* found_columns = nullptr;
  /// It looks only in the cells whose own score exceeds the bar.
  Scores cells{};
  const Id* cell_starts = nullptr;

  SOWER_HD void operator()(Index i) const {
    std::uint64_t next = found_columns != nullptr && i > 0 ? ends[i - 1] : 0;
    for (Index cell = 0; cell < cells.columns.count; ++cell) {
      if (cells(i, cell) > bars[i]) search(i, cell_starts[cell], cell_starts[cell + 1], next);
    }
    if (found_columns == nullptr) ends[i] = next;
  }

  SOWER_HD void search(Index i, Index begin, Index end, std::uint64_t& next) const {
    for (Index j = begin; j < end; ++j) {
      const double score = scores(i, j);
      if (!(score > bars[i])) continue;
      if (found_columns != nullptr) {
        found_scores[next] = score;
        found_columns[next] = static_cast<Id>(j);
      }
      ++next;
    }
  }
};

/// Each row's mean, under the plan, of the cost's gradient in the row's point. Where the cost has
/// a kink it is 0. For `euclidean`, `manhattan` and `arc`.
struct MeanCostGradients : LoopsOverPoints {
  Scores scores;
  const double* softmin;
  double epsilon;
  double* gradients;

  SOWER_HD void operator()(Index i) const {
    const int dimension = scores.cost.dimension;
    double* gradient = gradients + i * dimension;
    for (int k = 0; k < dimension; ++k) gradient[k] = 0;
    for (Index j = 0; j < scores.columns.count; ++j) {
      const double exponent = (softmin[i] + scores(i, j)) / epsilon;
      if (!(exponent > -50)) continue;
      add(scores.rows.points + i * dimension, scores.columns.points + j * dimension,
          std::exp(exponent), gradient);
    }
  }

  SOWER_HD void add(const double* x, const double* y, double share, double* gradient) const {
    const int dimension = scores.cost.dimension;
    if (scores.cost.kind == CostKind::manhattan) {
      for (int k = 0; k < dimension; ++k)
        gradient[k] += x[k] > y[k] ? share : x[k] < y[k] ? -share : 0;
      return;
    }
    const double squared = distance<CostKind::squared>(x, y, dimension);
    // On the sphere only the part of x - y along the surface counts, whose length is sin(angle).
    const bool arc = scores.cost.kind == CostKind::arc;
    const double length = std::sqrt(arc ? squared * greater(0.0, 1 - squared / 4) : squared);
    if (!(length > (arc ? 1e-14 : 0))) return;
    const double factor = share * (arc ? kEarthRadiusKm : 1.0) / length;
    for (int k = 0; k < dimension; ++k) {
      gradient[k] += factor * (x[k] - y[k] - (arc ? squared / 2 * x[k] : 0));
    }
  }
};

}  // namespace sower::kernels
