#include "host/solvers/plan.hpp"

#include "host/solvers/dual.hpp"
#include "host/solvers/passes.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Rows that stand for all in the transport cost of a solve that is itself an estimate, or that
/// someone was unwilling to wait for.
Index sampled_rows(const Problem& problem, const Fit& fit) {
  constexpr Index kPairsInAMoment = Index{1} << 27;
  const bool hurried = fit.status == Status::cancelled || fit.status == Status::max_seconds;
  if (fit.certified && !hurried) return problem.source.count;
  return std::max<Index>(hurried ? 16 : 512, kPairsInAMoment / problem.support.count);
}

/// Floats, where they served the solve and round well within its tolerance.
PassSettings settings_for(const Problem& problem, const Fit& fit, double tolerance) {
  const bool floats = fit.precision != Precision::f64 && tolerance >= 1e-8;
  return {problem.epsilon, floats ? Arithmetic::f32 : Arithmetic::f64,
          slack_for(problem, tolerance)};
}

Vec column_of(const Vec& rows, int width, int k) {
  Vec column(rows.backend(), rows.size() / width);
  rows.backend().for_each(column.size(),
                          kernels::CopyStrided{rows.data() + k, width, column.data(), 1});
  return column;
}

/// A mean of positive values is a ratio of two softmins, so it is as separable as they are.
Vec separable_means(const Problem& problem, const Vec& potential, const Vec& values, int width) {
  Monitor unlimited;
  const double epsilon = problem.epsilon;
  const Passes passes(problem, {epsilon, Arithmetic::f64}, unlimited);
  const Vec plain = passes.onto_source(problem.source, problem.support, potential);
  Vec means(problem.backend(), problem.source.count * width);
  for (int k = 0; k < width; ++k) {
    const Vec column = column_of(values, width, k);
    const double lowest = -largest(combine({{-1, column}}));
    const Vec log_excess = logarithm(combine({{1, column}}, -lowest));
    const Vec tilted = passes.onto_source(problem.source, problem.support,
                                          combine({{1, potential}, {epsilon, log_excess}}));
    const Vec excess = exponential(combine({{-1 / epsilon, tilted}, {1 / epsilon, plain}}));
    const Vec mean = combine({{1, excess}}, lowest);
    problem.backend().for_each(mean.size(),
                               kernels::CopyStrided{mean.data(), 1, means.data() + k, width});
  }
  return means;
}

/// Of one value a support point; a point without mass may have an infinite one.
RowMeans row_means(const Problem& problem, const Cloud& rows, const Vec& potential,
                   const Vec& values, const PassSettings& settings) {
  Monitor unlimited;
  Vec finite = values.clone();
  replace_non_finite(finite, 0);
  return Passes(problem, settings, unlimited)
      .means_onto_source(rows, problem.support, potential, finite, 1);
}

/// |x - y|^2 = |x|^2 - 2 <x, y> + |y|^2, one coordinate at a time.
double separable_transport_cost(const Problem& problem, const Vec& potential) {
  const Cloud& source = problem.source;
  const int dimension = source.dimension;
  const Vec map = separable_means(problem, potential, problem.support.points, dimension);
  const Vec squares = separable_means(problem, potential, problem.support.squared_norms, 1);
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
  const Vec potential = with_weights(target.log_weights, fit.point.psi, problem.epsilon);
  if (!source.grid.empty()) return separable_transport_cost(problem, potential);
  const Index count = sampled_rows(problem, fit);
  if (count >= source.count) {
    const RowMeans row = row_means(problem, source, potential, potential, settings);
    return weighted_sum(
        source.weights,
        combine({{1, row.softmin}, {1, row.means}, {problem.epsilon, row.entropy}}));
  }
  // a + psi is known everywhere and carries most of the cost, so sample only the rest.
  RandomSource random;
  const Cloud rows = sample_points(source, source.weights, count, random).cloud;
  const RowMeans row = row_means(problem, rows, potential, target.log_weights, settings);
  const Vec rest = combine({{problem.epsilon, row.means}, {problem.epsilon, row.entropy}});
  const double duals = fit.objective - (target.value - target.mean);
  return duals + weighted_sum(rows.weights, rest);
}

}  // namespace

Vec plan_means(const Problem& problem, const Fit& fit, double tolerance, const Vec& values,
               int width) {
  Monitor unlimited;
  const Passes passes(problem, settings_for(problem, fit, tolerance), unlimited);
  const Target target = target_of(problem, fit.point.psi);
  if (fit.coarse_support) {
    const CoarseSupport& coarse = *fit.coarse_support;
    const bool own_points = &values == &problem.support.points;
    const Vec picked = own_points ? Vec() : gather(values, coarse.picks, width);
    return passes
        .means_onto_source(problem.source, coarse.cloud, coarse.potential,
                           own_points ? coarse.cloud.points : picked, width)
        .means;
  }
  const Vec potential = with_weights(target.log_weights, fit.point.psi, problem.epsilon);
  if (!problem.source.grid.empty()) return separable_means(problem, potential, values, width);
  return passes.means_onto_source(problem.source, problem.support, potential, values, width).means;
}

ObjectiveParts split_objective(const Problem& problem, const Fit& fit, double tolerance) {
  const Target target = target_of(problem, fit.point.psi);
  const double cost = transport_cost(problem, fit, target, settings_for(problem, fit, tolerance));
  const double penalty = target.value - target.mean;
  return {.transport_cost = cost,
          .plan_kl = std::max(0.0, (fit.objective - penalty - cost) / problem.epsilon),
          .prior_kl = target.prior_kl};
}

}  // namespace sower
