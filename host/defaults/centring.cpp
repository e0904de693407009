#include "host/defaults/centring.hpp"

#include "host/defaults/barycenter_points.hpp"
#include "host/intake/intake.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of the shifts' mean square to the inputs' total variance. Nearer inputs gain little.
constexpr double kFarInputsRatio = 4;

/// Inputs on one grid would lose their separable passes, and cannot be far apart in its steps.
bool are_of_one_array(const std::vector<Measure>& sources) {
  return std::ranges::all_of(sources, [&](const Measure& source) {
    return source.points.data() == sources[0].points.data();
  });
}

}  // namespace

std::optional<CentredInputs> centre_inputs(Backend& backend, const Given& given) {
  if (given.task != Task::barycenter || !has_metric(given, Metric::sqeuclidean) ||
      are_of_one_array(given.sources))
    return std::nullopt;
  const std::vector<double> theta = take_theta(given);
  std::vector<PointSet> sets = read_sources(backend, given);
  // Intake refuses a support of another dimension.
  if (share_their_points(sets) || given.support.points.columns() != sets[0].width())
    return std::nullopt;
  std::vector<Eigen::RowVectorXd> shifts;
  Eigen::RowVectorXd centre = Eigen::RowVectorXd::Zero(sets[0].width());
  double variance = 0;
  for (std::size_t k = 0; k < sets.size(); ++k) {
    const Outline outline(sets[k]);
    centre += theta[k] * shifts.emplace_back(outline.mean);
    variance += theta[k] * outline.variances.sum();
  }
  double squared_shift = 0;
  for (std::size_t k = 0; k < sets.size(); ++k)
    squared_shift += theta[k] * (shifts[k] -= centre).squaredNorm();
  // Single points have only their distance to give the problem a scale.
  if (variance == 0 || squared_shift <= kFarInputsRatio * variance) return std::nullopt;

  const FieldName name = given.support_name();
  count_points(given.support, name);
  PointRows support =
      point_rows(take_points(backend, given.support.points, name.member("points"), false).to_host(),
                 centre.size());
  support.rowwise() -= centre;
  CentredInputs centred;
  const auto extend = [](std::vector<double>& terms, const Eigen::VectorXd& more) {
    terms.insert(terms.end(), more.data(), more.data() + more.size());
  };
  for (std::size_t k = 0; k < sets.size(); ++k) {
    PointRows& points = sets[k].points;
    points.rowwise() -= shifts[k];
    centred.sources.push_back({as_matrix(points), given.sources[k].weights});
    points.rowwise() -= centre;
    const Eigen::VectorXd slope = 2 * shifts[k].transpose();
    const Eigen::VectorXd own = (points * slope).array() + shifts[k].squaredNorm();
    extend(centred.source_terms, own);
    extend(centred.support_terms, -(support * slope));
    centred.objective_term += theta[k] * sets[k].weights.dot(own);
  }
  return centred;
}

}  // namespace sower
