#include "host/solvers/sgd/far_points.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/cells/cells.hpp"
#include "host/marginals/dual.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A point is far if its potential is above the mean by this many mean deviations, and by this
/// many epsilon.
constexpr double kFarDeviations = 6;
constexpr double kFarEpsilons = 24;
/// Its excess must also be this many times that of the bulk, which is all but the most that can be
/// far. Otherwise the edge of a cloud would count.
constexpr double kTimesTheRest = 2;
/// Each costs a row or a column of exact updates.
constexpr Index kMostFarPoints = 256;
/// They are never more than a small part of a side, or their updates would be a sweep.
constexpr Index kPointsPerFarPoint = 16;
/// Exact updates end when none moves by an epsilon, or after this many rows and columns in all.
constexpr Index kMostExactUpdates = 2048;
constexpr Index kMostRounds = 64;

Vec mark_far(const Cloud& cloud, const Vec& potential, double epsilon) {
  const Index most = std::min(kMostFarPoints, cloud.count / kPointsPerFarPoint);
  if (most == 0) return {};
  const Vec present = mark_above(cloud.weights, 0);
  const Vec uniform = normalised(present);
  Vec excess = multiply(centred(uniform, potential), present);
  replace_non_finite(excess, 0);
  raise_to(excess, 0);
  const Deferred<double> top = queue_largest(excess);
  // The deviations above the mean are half of them all.
  const double deviation = 2 * weighted_sum(uniform, excess);
  const double least = std::max(kFarDeviations * deviation, kFarEpsilons * epsilon);
  if (!(top.value() > least)) return {};
  Vec marks = mark_above(excess, std::max(least, kTimesTheRest * threshold_for(excess, most)));
  return sum(marks) > 0 ? std::move(marks) : Vec();
}

Sample marked_points(const Cloud& cloud, const Vec& marks) {
  if (marks.empty()) return {};
  const std::vector<double> listed = marks.to_host();
  std::vector<Id> ids;
  for (Id i = 0; i < cloud.count; ++i) {
    if (listed[i] > 0) ids.push_back(i);
  }
  Buffer<Id> picks = Buffer<Id>::from_host(marks.backend(), ids);
  Cloud picked = select_points(cloud, picks, normalised(gather(marks, picks)));
  return {std::move(picks), std::move(picked)};
}

/// Moves the picks' potentials that share of the way to `update`. Returns how far each was from it.
Vec move_to(const Vec& update, const Sample& points, double share, Vec& potential) {
  const Vec before = gather(potential, points.picks);
  Vec way = combine({{1, update}, {-1, before}});
  replace_non_finite(way, 0);
  scatter(combine({{1, before}, {share, way}}), points.picks, potential);
  return way;
}

void update_exactly(const Problem& problem, const FarPoints& far, const Passes& passes,
                    DualPoint& point) {
  const Sample rows = marked_points(problem.source, far.rows);
  const Sample columns = marked_points(problem.support, far.columns);
  const Index count = rows.cloud.count + columns.cloud.count;
  if (count == 0) return;
  const double epsilon = problem.epsilon;
  const auto update_rows = [&] {
    if (rows.picks.empty()) return;
    const Vec potential = with_weights(log_target(problem, point.psi), point.psi, epsilon);
    move_to(passes.onto_source(rows.cloud, problem.support, potential).values, rows, 1, point.a);
  };
  update_rows();
  if (columns.picks.empty()) return;
  for (Index round = 0; round < std::min(kMostRounds, kMostExactUpdates / count); ++round) {
    const Vec of_rows =
        with_weights(SourceMarginal(problem, point.a).log_weights(), point.a, epsilon);
    const Vec update = passes.onto_support(columns.cloud, problem.source, of_rows).values;
    // For eta < epsilon the whole way overshoots, as it does in a sweep.
    const Vec way = move_to(update, columns, std::min(1.0, problem.eta / epsilon), point.psi);
    update_rows();
    if (largest(magnitude(way)) < epsilon) break;
  }
}

}  // namespace

FarPoints find_far_points(const Problem& problem, const DualPoint& point) {
  return {mark_far(problem.source, point.a, problem.epsilon),
          mark_far(problem.support, point.psi, problem.epsilon)};
}

std::pair<DualPoint, FarPoints> start_with_far_points(const Problem& problem, Index draws,
                                                      const Passes& passes, RandomSource& random) {
  const Cloud& source = problem.source;
  DualPoint point;
  FarPoints far;
  point.a = sketch_rows(problem, filled(problem.backend(), problem.support.count, 0), draws, passes,
                        random);
  far.rows = mark_far(source, point.a, problem.epsilon);
  // A far row would drag down every column that is nearer to it than those its sketch has met.
  const SourceMarginal masses(problem, point.a);
  const Vec law = far.rows.empty()
                      ? masses.weights().clone()
                      : normalised(multiply(masses.weights(), combine({{-1, far.rows}}, 1)));
  point.psi = sketch_columns(problem, point.a, law, draws, passes, random);
  far.columns = mark_far(problem.support, point.psi, problem.epsilon);
  // Far rows would meet far columns at a hugely negative a, and so take all of a relaxed source's
  // mass. Those columns start level with the others.
  if (problem.relaxes_source() && !far.columns.empty()) {
    const Vec near = combine({{-1, far.columns}}, 1);
    const double level = weighted_sum(normalised(near), point.psi);
    point.psi = combine({{1, multiply(point.psi, near)}, {level, far.columns}});
  }
  update_exactly(problem, far, passes, point);
  return {std::move(point), std::move(far)};
}

}  // namespace sower
