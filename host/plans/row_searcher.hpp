#pragma once

// Searches along a plan's rows, by the back end's tiles. A pair's score is potential_j - C_ij.

#include "host/problem/cost_table.hpp"
#include "host/softmin/operator.hpp"

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace sower {

/// Bounds the memory for one run of rows.
inline constexpr Index kRunEntries = Index{1} << 23;

/// Calls visit(first, scores) for runs of rows. A functor's costs are tabulated for each run.
template <class Visit>
void for_each_run(const Problem& problem, const Cloud& rows, const Cloud& columns,
                  const Vec& potential, Index scratch_a_row, const Visit& visit) {
  Backend& backend = problem.backend();
  const bool tabulated = problem.cost.kind == CostKind::functor;
  const Index run =
      std::max<Index>(1, kRunEntries / std::max(scratch_a_row, tabulated ? columns.count : 1));
  const Buffer<Id> numbers =
      enumerated(backend, tabulated ? std::max(std::min(run, rows.count), columns.count) : 0);
  for (Index first = 0; first < rows.count; first += run) {
    const Index count = std::min(run, rows.count - first);
    kernels::Scores scores{problem.cost, rows.side().slice(first, count, rows.dimension),
                           columns.side(), potential.data()};
    Vec costs;
    if (tabulated) {
      costs = tabulate_costs(backend, problem.cost, scores.rows, scores.columns);
      scores.cost = {
          .kind = CostKind::matrix, .matrix = {costs.data()}, .matrix_columns = columns.count};
      scores.rows.ids = scores.columns.ids = numbers.data();
    }
    visit(first, scores);
  }
}

struct ScoredColumn {
  double score;
  Id column;
};

/// The rows are on the source's side. All that it is given must outlive it.
class RowSearcher {
 public:
  RowSearcher(const Problem& problem, const PassSettings& settings, const Cloud& rows,
              const Cloud& columns, const Vec& potential);

  struct Ranked {
    std::vector<double> softmin;
    /// A score that `rank` of the row's columns reach, unless rounding was far worse than usual.
    std::vector<double> levels;
  };
  [[nodiscard]] Ranked rank(Index rank) const;

  struct Wanted {
    /// +infinity leaves a row out.
    std::span<const double> levels;
    /// Of each row, or less. It tells how far down the row its level lies.
    std::span<const double> softmin;
    /// A guess at the columns found in a row.
    Index usual_count;
    /// Told how many pairs there are at least, before they take up memory.
    std::function<void(Index)> check_count = [](Index /*count*/) {};
  };
  using TakeRow = std::function<void(Index, std::span<const ScoredColumn>)>;
  /// Gives each row every column whose score reaches its level, whatever the tiles round, and a
  /// few that fall just short. The scores are in doubles. Rows and columns come in any order.
  void screen(const Wanted& wanted, const TakeRow& take) const;

  /// As kernels::ColumnDraws.
  [[nodiscard]] std::vector<Id> draw(std::span<const std::uint64_t> ends,
                                     std::span<const double> levels) const;

 private:
  /// The part of a bound on a score's rounding that comes from a point and a term of that size.
  [[nodiscard]] double rounding(double squared_norm, double term) const;
  /// Pairs whose share of their row is below exp(-skip_below) may be left out, if that is positive.
  void search(const kernels::Scores& scores, double skip_below, double* softmin,
              const kernels::RowSearch& what) const;
  [[nodiscard]] Ranked rank_rows(const Cloud& rows, Index rank, double skip_below) const;
  void screen_rows(const Cloud& rows, std::span<const double> bars, double skip_below,
                   const Wanted& wanted, const TakeRow& take) const;

  const Problem& problem_;
  PassSettings settings_;
  const Cloud& rows_;
  const Cloud& columns_;
  const Vec& potential_;
  bool as_product_ = false;
  /// As a pass between these clouds would have it; 0 if it would not skip.
  double skip_below_ = 0;
};

}  // namespace sower
