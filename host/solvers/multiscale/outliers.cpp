#include "host/solvers/multiscale/outliers.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Pinned at one level. More would be a fault of the cells, which pins do not mend.
constexpr Index kMostHiddenRows = 32;
/// Followed to their columns at one level: room for the pins, and as many from small cells.
constexpr Index kSuspectRows = 96;

kernels::ExtendedSide extended(const Cloud& cloud, const Vec& potential, const Membership& cells) {
  return {cloud.count, cloud.weights.data(), potential.data(), cells.cell_of.data(),
          cells.members.data()};
}

}  // namespace

Outliers::Outliers(const Problem& problem)
    : problem_(problem),
      row_pins_(filled(problem.backend(), problem.source.count, 0)),
      column_pins_(filled(problem.backend(), problem.support.count, 0)) {}

std::optional<ProbeEmphasis> Outliers::inspect(const Extension& level, const Passes& passes,
                                               RandomSource& random) {
  Backend& backend = problem_.backend();
  const kernels::ExtendedSide rows = extended(problem_.source, level.point.a, level.rows);
  const kernels::ExtendedSide columns = extended(problem_.support, level.point.psi, level.columns);
  const Deferred<kernels::ExtensionSums> survey(backend);
  kernels::ExtensionSums* sums = survey.on_device();
  backend.accumulate(
      std::max(rows.count, columns.count),
      kernels::SurveyExtension{rows, columns, level.coarse_a.data(), row_pins_.data(), sums});
  if (!pin_hidden_rows(rows, level.coarse_a, survey)) return std::nullopt;

  ProbeEmphasis emphasis{Vec(backend, rows.count), {}};
  backend.for_each(rows.count, kernels::StoreSuspects{rows, &sums->row_suspicion, row_pins_.data(),
                                                      &sums->row_pins, emphasis.rows.data()});
  const Cloud suspects = sample_points(problem_.source, emphasis.rows, kSuspectRows, random).cloud;
  const Potential potential(level.target.log_weights, level.point.psi, problem_.epsilon);
  // One vector holds the softmins, then the shares, and then the law.
  emphasis.columns = softmin_onto_support(suspects, potential, passes);
  double* shares = emphasis.columns.data();
  const Deferred<double> total(backend);
  backend.accumulate(columns.count, kernels::PinColumns{potential, shares, column_pins_.data(),
                                                        total.on_device()});
  backend.for_each(columns.count, kernels::StoreSuspects{columns, &sums->column_suspicion, shares,
                                                         total.on_device(), shares});
  return emphasis;
}

bool Outliers::pin_hidden_rows(const kernels::ExtendedSide& rows, const Vec& coarse_a,
                               const Deferred<kernels::ExtensionSums>& survey) {
  Backend& backend = problem_.backend();
  Vec harms(backend, rows.count);
  const Deferred<kernels::FindHiddenRows::Totals> hidden(backend);
  backend.accumulate(rows.count,
                     kernels::FindHiddenRows{rows, coarse_a.data(), survey.on_device(),
                                             problem_.epsilon, harms.data(), hidden.on_device()});
  if (problem_.ranks.any(survey.value().stranded > 0)) return false;
  const auto count = static_cast<Index>(hidden.value().count);
  if (count == 0) return true;
  Deferred<kernels::Thresholds> threshold;
  if (count > kMostHiddenRows) {
    threshold = find_thresholds(
        backend, {rows.count, harms.data(), &hidden.on_device()->largest_harm, kMostHiddenRows});
  }
  backend.accumulate(rows.count, kernels::PinRows{harms.data(), threshold.on_device(),
                                                  row_pins_.data(), &survey.on_device()->row_pins});
  return true;
}

Vec Outliers::softmin_onto_support(const Cloud& rows, const Potential& potential,
                                   const Passes& passes) const {
  Vec exact = passes.onto_source(rows, problem_.support, potential).values;
  // Only forbidden pairs can leave a row without a column.
  if (!problem_.cost.has_geometry()) replace_non_finite(exact, -kInfinity);
  // Joining the ranks weights each by its share, and here every row counts as one.
  if (const double share = problem_.share_in_column_sums(); share != 1)
    exact = combine({{1, exact}}, -problem_.epsilon * std::log(std::max(share, DBL_MIN)));
  return passes.onto_support(problem_.support, rows, exact).values;
}

void Outliers::persist(Archive& archive) {
  archive.on_source("multiscale.row_pins", row_pins_);
  archive.on_support("multiscale.column_pins", column_pins_);
}

}  // namespace sower
