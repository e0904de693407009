#include "host/plans/checked_coupling.hpp"

#include "host/problem/extent.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <ranges>

namespace sower {
namespace {

/// In the mean over the rows: of total variation, or relative to a gradient's length.
constexpr double kMostShortCutError = 0.01;
/// Under each law that the rows are drawn by.
constexpr Index kCheckedRows = 256;
/// Added to a mean error, for the luck of the sample.
constexpr double kStandardErrorsOfMargin = 3;
/// With fewer rows the check would be much of an exact pass, and fewer pairs take a moment.
constexpr Index kFewestRowsToCheck = 8 * kCheckedRows;
constexpr Index kFewestPairsToCheck = Index{1} << 27;
/// In mean deviations of a column of values. A value that is further from its cell's is rare, and
/// may spoil only rows that no sample meets.
constexpr double kLargestSampledResidual = 8;

/// kCheckedRows of the points by weight. Then, if asked, as many of all points alike.
Buffer<Id> rows_to_check(const Cloud& cloud, bool also_evenly) {
  Backend& backend = cloud.weights.backend();
  RandomSource random;
  std::vector<Id> picks = draw_stratified(cloud.weights, kCheckedRows, random).to_host();
  if (also_evenly) {
    const Vec even = filled(backend, cloud.count, 1 / static_cast<double>(cloud.count));
    std::ranges::copy(draw_stratified(even, kCheckedRows, random).to_host(),
                      std::back_inserter(picks));
  }
  return Buffer<Id>::from_host(backend, picks);
}

/// The mean of term(row) over one law's rows, from `first` on.
template <class RowTerm>
double mean_over_checked(Index first, const RowTerm& term) {
  double total = 0;
  for (Index row = first; row < first + kCheckedRows; ++row) total += term(row);
  return total / kCheckedRows;
}

/// The most that the mean over all rows is likely to be.
template <class RowTerm>
double cautious_mean(Index first, const RowTerm& term) {
  const double mean = mean_over_checked(first, term);
  if (mean == 0) return 0;
  const double variance =
      mean_over_checked(first, [&](Index row) { return std::pow(term(row) / mean - 1, 2); });
  return mean * (1 + kStandardErrorsOfMargin * std::sqrt(variance / kCheckedRows));
}

/// Of each column of values, under its side's masses.
struct ValueSpread {
  /// The mean distance from the mean.
  std::vector<double> deviations;
  /// The most that rare values can add to the mean error of the rows.
  std::vector<double> rare_errors;
};

ValueSpread spread_of_values(const PlanSide& side, std::span<const double> values, int width) {
  const auto for_each_value = [&](const auto& visit) {
    for (std::size_t p = 0; p < side.masses.size(); ++p) {
      for (int k = 0; k < width; ++k) visit(p, k, values[p * width + k] - values[k]);
    }
  };
  const std::vector<double> shares = side.node_shares();
  std::vector<double> means(width);
  std::vector<double> at_nodes(side.nodes().count * width);
  for_each_value([&](std::size_t p, int k, double value) {
    means[k] += side.masses[p] * value;
    at_nodes[Index{side.node_of(p)} * width + k] += shares[p] * value;
  });
  ValueSpread spread{std::vector<double>(width), std::vector<double>(width)};
  for_each_value([&](std::size_t p, int k, double value) {
    spread.deviations[k] += side.masses[p] * std::abs(value - means[k]);
  });
  for_each_value([&](std::size_t p, int k, double value) {
    const double residual = std::abs(value - at_nodes[Index{side.node_of(p)} * width + k]);
    if (residual > kLargestSampledResidual * spread.deviations[k])
      spread.rare_errors[k] += side.masses[p] * residual;
  });
  return spread;
}

}  // namespace

CheckedCoupling::CheckedCoupling(const Solved& solved, Index input, ShortCuts short_cuts,
                                 bool with_source) {
  const bool has_cells = solved.fit.coarse.has_value();
  if (has_cells && short_cuts != ShortCuts::never)
    by_cells_ = std::make_unique<Coupling>(solved, input, PlanKind::by_cells, with_source);
  if (!has_cells || short_cuts != ShortCuts::always)
    exact_ = std::make_unique<Coupling>(solved, input, PlanKind::exact, with_source);
}

Coupling& CheckedCoupling::choose(Onto onto, const Cloud& rows,
                                  const std::function<bool()>& passes) {
  if (!exact_ || !by_cells_) return *(exact_ ? exact_ : by_cells_);
  const Cloud& columns = side(other_side(onto)).cloud;
  const bool is_quick = rows.count < kFewestRowsToCheck ||
                        rows.count * columns.count < kFewestPairsToCheck ||
                        (!rows.grid.empty() && !columns.grid.empty());
  if (is_quick) return *exact_;
  do {
    by_cells_->prepare(onto);
    if (onto == Onto::support) exact_->borrow_normalisers(*by_cells_);
    if (passes()) return *by_cells_;
  } while (by_cells_->refine());
  return *exact_;
}

/// An exact column needs every row's normaliser, which takes all the pairs. So the check of a
/// column uses those of the cells, and counts their drift as error.
CheckedCoupling::Drift CheckedCoupling::source_drift() const {
  const Coupling& exact = *exact_;
  const PlanSide& source = side(Onto::source);
  const double epsilon = exact.problem().epsilon;
  const Buffer<Id> picks = rows_to_check(source.cloud, false);
  const Vec normalisers = exact.softmin_at(Onto::source, points_at(source.cloud, picks));
  const std::vector<double> gaps = combine({{1, normalisers},
                                            {epsilon, gather(source.cloud.log_weights, picks)},
                                            {-1, gather(source.potential, picks)}})
                                       .to_host();
  const double offset = mean_over_checked(0, [&](Index row) { return gaps[row]; });
  return {offset,
          cautious_mean(0, [&](Index row) { return std::abs(gaps[row] - offset) / epsilon; })};
}

Coupling& CheckedCoupling::for_means(Onto onto, std::span<const double> values, int width) {
  const Cloud& rows = side(onto).cloud;
  return choose(onto, rows, [&] { return means_pass(onto, rows, values, width); });
}

Coupling& CheckedCoupling::for_source_means_at(const Cloud& rows, std::span<const double> values,
                                               int width) {
  return choose(Onto::source, rows, [&] { return means_pass(Onto::source, rows, values, width); });
}

Coupling& CheckedCoupling::for_gradients(Onto onto) {
  return choose(onto, side(onto).cloud, [&] { return gradients_pass(onto); });
}

bool CheckedCoupling::means_pass(Onto onto, const Cloud& rows, std::span<const double> values,
                                 int width) const {
  const Coupling& exact = *exact_;
  const Coupling& by_cells = *by_cells_;
  const Buffer<Id> picks = rows_to_check(rows, onto == Onto::source);
  const Cloud checked = points_at(rows, picks);
  double drift = 0;
  if (onto == Onto::support) {
    // The short cut takes the columns' sums to be nu.
    const auto [offset, spread] = source_drift();
    const double epsilon = exact.problem().epsilon;
    const std::vector<double> log_ratios =
        combine({{1 / epsilon, gather(side(onto).potential, picks)},
                 {-1 / epsilon, exact.softmin_at(onto, checked)},
                 {-1, gather(rows.log_weights, picks)}},
                offset / epsilon)
            .to_host();
    drift = spread + cautious_mean(0, [&](Index j) { return std::abs(std::expm1(log_ratios[j])); });
    if (!(drift <= kMostShortCutError)) return false;
  }
  const std::vector<double> right = exact.means_at(onto, checked, values, width);
  const std::vector<double> seen = by_cells.means_at(onto, checked, values, width);
  const ValueSpread given = spread_of_values(by_cells.side(other_side(onto)), values, width);
  // Each column is held to its own spread, so a rare label is as right as a common one. No spread
  // exceeds the mean's distance from either end, so those of shares sum to at most 1, and twice the
  // error allowed bounds the total variation.
  for (Index first = 0; first < checked.count; first += kCheckedRows) {
    for (int k = 0; k < width; ++k) {
      const auto truth = [&](Index row) { return right[row * width + k]; };
      const double mean = mean_over_checked(first, truth);
      const auto truths =
          std::views::iota(first, first + kCheckedRows) | std::views::transform(truth);
      const auto [lowest, highest] = std::ranges::minmax(truths);
      const double spread = std::min(
          {mean_over_checked(first, [&](Index row) { return std::abs(truth(row) - mean); }),
           mean - lowest, highest - mean});
      const double error = cautious_mean(
          first, [&](Index row) { return std::abs(seen[row * width + k] - truth(row)); });
      if (!(error + given.rare_errors[k] + drift * given.deviations[k] <=
            2 * kMostShortCutError * std::max(spread, 0.0))) {
        return false;
      }
    }
  }
  return true;
}

bool CheckedCoupling::gradients_pass(Onto onto) const {
  const Coupling& exact = *exact_;
  const Coupling& by_cells = *by_cells_;
  const Cloud& rows = side(onto).cloud;
  const Cloud checked = points_at(rows, rows_to_check(rows, false));
  const std::vector<double> right = exact.mean_cost_gradients_at(onto, checked);
  std::vector<double> errors = by_cells.mean_cost_gradients_at(onto, checked);
  std::ranges::transform(errors, right, errors.begin(), std::minus());
  const int dimension = rows.dimension;
  const auto lengths_of = [dimension](const std::vector<double>& vectors) {
    return [&vectors, dimension](Index row) {
      return std::sqrt(kernels::squared_norm(&vectors[row * dimension], dimension));
    };
  };
  double error = cautious_mean(0, lengths_of(errors));
  if (onto == Onto::support) {
    // How far the cost's gradients scatter within a column: twice the blur, or their own length.
    const Problem& problem = exact.problem();
    const double scatter = problem.cost.kind == CostKind::squared
                               ? std::sqrt(2 * dimension * problem.epsilon)
                               : cost_across(problem.cost, 1);
    error += source_drift().spread * scatter;
  }
  return error <= kMostShortCutError * mean_over_checked(0, lengths_of(right));
}

}  // namespace sower
