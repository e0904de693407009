#include "host/plans/objective_parts.hpp"

#include "host/marginals/dual.hpp"
#include "host/plans/plan_passes.hpp"
#include "host/softmin/separable.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Rows that stand for all in the transport cost of a solve that is itself an estimate, or that
/// someone was unwilling to wait for.
Index sampled_rows(const Problem& problem, const Fit& fit) {
  constexpr Index kPairsInAMoment = Index{1} << 27;
  constexpr Index kFewestRows = 512;
  constexpr Index kFewestHurriedRows = 16;
  const bool hurried = fit.status == Status::cancelled || fit.status == Status::max_seconds;
  if ((fit.certified || fit.swept) && !hurried) return problem.source.count;
  return std::max(hurried ? kFewestHurriedRows : kFewestRows,
                  kPairsInAMoment / problem.support.group_size(0));
}

/// Of one value a support point; a point without mass may have an infinite one.
RowMeans row_means(const Problem& problem, const Cloud& rows, const Vec& potential,
                   const Vec& values, const PassSettings& settings) {
  Monitor unlimited;
  Vec finite = values.clone();
  replace_non_finite(finite, 0);
  return Passes(problem, settings, unlimited)
      .means({Onto::source, rows, problem.support}, potential, finite, 1);
}

/// |x - y|^2 = |x|^2 - 2 <x, y> + |y|^2, one coordinate at a time.
double separable_transport_cost(const Problem& problem, const Vec& potential) {
  const Cloud& source = problem.source;
  const int dimension = source.dimension;
  const Vec map = separable_means(source, problem.support, potential, problem.epsilon,
                                  problem.support.points, dimension);
  const Vec squares = separable_means(source, problem.support, potential, problem.epsilon,
                                      problem.support.squared_norms, 1);
  double cost = weighted_sum(source.weights, squares);
  for (int k = 0; k < dimension; ++k) {
    const Vec image = column_of(map, dimension, k);
    const Vec move = combine({{1, image}, {-1, column_of(source.points, dimension, k)}});
    cost += std::pow(weighted_norm(source.weights, move), 2) -
            std::pow(weighted_norm(source.weights, image), 2);
  }
  return cost;
}

/// Under each row of the plan, C = softmin + potential + epsilon * entropy on average.
double transport_cost(const Problem& problem, const Fit& fit, const Target& target,
                      const PassSettings& settings) {
  const Cloud& source = problem.source;
  const Vec potential =
      problem.marginal->plan_potential(problem, target.log_weights, fit.point.psi);
  const Ranks& ranks = problem.ranks;
  const Index count = sampled_rows(problem, fit);
  if (!ranks.any(source.grid.empty() && count < source.count)) {
    if (!source.grid.empty()) return ranks.mean(separable_transport_cost(problem, potential));
    const RowMeans row = row_means(problem, source, potential, potential, settings);
    return ranks.mean(
        weighted_sum(source.weights,
                     combine({{1, row.softmin}, {1, row.means}, {problem.epsilon, row.entropy}})));
  }
  // a + psi is known everywhere and carries most of the cost, so sample only the rest.
  RandomSource random;
  const Cloud rows = sample_points(source, source.weights, count, random).cloud;
  const RowMeans row = row_means(problem, rows, potential, target.log_weights, settings);
  const Vec rest = combine({{problem.epsilon, row.means}, {problem.epsilon, row.entropy}});
  const double duals = fit.objective - target.penalty();
  return duals + ranks.mean(weighted_sum(rows.weights, rest));
}

}  // namespace

ObjectiveParts split_objective(const Problem& problem, const Fit& fit, double tolerance) {
  const Target target(problem, fit.point.psi);
  const double cost =
      transport_cost(problem, fit, target, settings_for_plan(problem, fit, tolerance));
  const double penalty = problem.marginal->is_fixed() ? 0 : problem.eta * target.prior_kl();
  return {.transport_cost = cost,
          .plan_kl = std::max(0.0, (fit.objective - penalty - cost) / problem.epsilon),
          .prior_kl = target.prior_kl()};
}

}  // namespace sower
