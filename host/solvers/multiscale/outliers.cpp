#include "host/solvers/multiscale/outliers.hpp"

namespace sower {
namespace {

constexpr Index kMostHiddenRows = 32;
constexpr Index kSuspectRows = 96;
/// A row is hidden if its potential is this many times the usual distance from its cell's.
constexpr double kUnusualDeviation = 8;
/// A column is pinned if it takes this much of a row.
constexpr double kLargeShare = 0.1;

/// The cut isolates outliers, so a point is suspect in inverse proportion to its cell's size.
Vec law_of_small_cells(const Cells& cells, const Cloud& cloud) {
  const Vec present = mark_above(cloud.weights, 0);
  const Vec log_sizes = gather(logarithm(sum_cells(cells, present)), cells.cell_of);
  return normalised(exponential(combine({{1, logarithm(present)}, {-2, log_sizes}})));
}

/// Half `law`, and half the pins if there are any.
Vec with_pins(const Vec& law, const Vec& pins) {
  const double total = sum(pins);
  return total > 0 ? combine({{0.5, law}, {0.5 / total, pins}}) : law.clone();
}

}  // namespace

Outliers::Outliers(const Problem& problem)
    : problem_(problem),
      row_pins_(filled(problem.backend(), problem.source.count, 0)),
      column_pins_(filled(problem.backend(), problem.support.count, 0)) {}

void Outliers::pin_hidden_rows(const Extension& level) {
  const Cloud& source = problem_.source;
  Vec deviation = combine({{1, level.point.a}, {-1, gather(level.coarse_a, level.rows.cell_of)}});
  replace_non_finite(deviation, 0);
  const Vec size = magnitude(deviation);
  const double unusual = kUnusualDeviation * weighted_sum(source.weights, size) + problem_.epsilon;
  const Vec log_harm = combine(
      {{1, logarithm(mark_above(size, unusual))}, {1, source.log_weights}, {1, logarithm(size)}});
  const Vec harm = exponential(log_harm);
  row_pins_ = mark_above(
      combine({{1, row_pins_}, {1, mark_above(harm, threshold_for(harm, kMostHiddenRows))}}), 0);
}

Vec Outliers::destinations(const Cloud& rows, const Extension& level, const Passes& passes) const {
  const double epsilon = problem_.epsilon;
  const Vec potential = with_weights(level.target.log_weights, level.point.psi, epsilon);
  Vec exact = passes.onto_source(rows, problem_.support, potential).values;
  replace_non_finite(exact, -kInfinity);
  // Joining the ranks weights each by its share, and here every row counts as one.
  const double share = std::max(problem_.share_in_column_sums(), DBL_MIN);
  const Vec softmin =
      passes.onto_support(problem_.support, rows, combine({{1, exact}}, -epsilon * std::log(share)))
          .values;
  return exponential(combine({{1 / epsilon, potential}, {-1 / epsilon, softmin}}));
}

ProbeEmphasis Outliers::inspect(const Extension& level, const Passes& passes,
                                RandomSource& random) {
  pin_hidden_rows(level);
  Vec suspects = with_pins(law_of_small_cells(level.rows, problem_.source), row_pins_);
  const Cloud rows = sample_points(problem_.source, suspects, kSuspectRows, random).cloud;
  const Vec shares = destinations(rows, level, passes);
  const Vec taken = mark_above(shares, kLargeShare);
  column_pins_ = mark_above(combine({{1, column_pins_}, {1, taken}}), 0);
  return {std::move(suspects),
          with_pins(law_of_small_cells(level.columns, problem_.support), shares)};
}

void Outliers::persist(Archive& archive) {
  archive.on_source("multiscale.row_pins", row_pins_);
  archive.on_support("multiscale.column_pins", column_pins_);
}

}  // namespace sower
