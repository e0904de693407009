#include "host/solvers/sweep.hpp"

#include "host/problem/intake.hpp"

namespace sower {
namespace {

/// An infinite softmin in floats may be an overflow, which doubles will settle.
void check_reached(const Cloud& cloud, const Vec& softmin, bool in_source,
                   const PassSettings& settings) {
  if (cloud.dimension > 0 || settings.arithmetic != Arithmetic::f64) return;
  const Index stranded = find_non_finite(cloud.weights, softmin);
  if (stranded >= 0) throw StrandedPoint(in_source, cloud.ids.read(stranded));
}

double proven_bound(double residual, double allowance) {
  const double root = std::sqrt(residual) + allowance;
  return root * root;
}

}  // namespace

Sweep sweep_from(const Problem& problem, const Vec& start, const PassSettings& settings,
                 Monitor& monitor) {
  const Cloud& source = problem.source;
  const Cloud& support = problem.support;
  const double epsilon = settings.epsilon;
  const Passes passes(problem, settings, monitor);

  Sweep sweep;
  const Target before = target_of(problem, start);
  sweep.start = combine({{1, start}}, -before.mean);
  Vec a =
      passes.onto_source(source, support, with_weights(before.log_weights, sweep.start, epsilon));
  check_reached(source, a, true, settings);
  Vec psi = passes.onto_support(support, source, with_weights(source.log_weights, a, epsilon));
  if (problem.is_transport()) check_reached(support, psi, false, settings);

  const Target after = target_of(problem, psi);
  const Vec log_marginal =
      combine({{1, before.log_weights}, {-1 / epsilon, psi}, {1 / epsilon, sweep.start}});
  const Vec marginal = exponential(log_marginal);
  sweep.relevance = combine({{0.5, marginal}, {0.5, after.weights}});

  double squared_radius = source.squared_radius;
  if (support.dimension > 0)
    squared_radius += weighted_norm(sweep.relevance, support.squared_norms);
  const double potential_size = weighted_norm(source.weights, a) +
                                weighted_norm(sweep.relevance, psi) +
                                weighted_norm(marginal, sweep.start);
  const double rounding = sweep_error(problem, settings, potential_size, squared_radius);
  sweep.allowance = rounding * (1 + 2 * epsilon / problem.eta) / std::sqrt(2.0);
  sweep.residual = divergence(log_marginal, after.log_weights);
  sweep.error = proven_bound(sweep.residual, sweep.allowance);
  if (problem.eta > epsilon) {
    sweep.start_error = proven_bound(divergence(log_marginal, before.log_weights), sweep.allowance);
  }

  const double mean_a = weighted_sum(source.weights, a);
  sweep.objective = mean_a + after.value;
  // For eta < epsilon the plain step is a majorise-minimise step, and lowers this sum.
  sweep.merit = (problem.eta >= epsilon ? 1 : -1) * (mean_a + before.value - before.mean);
  sweep.merit_noise = epsilon * rounding;
  sweep.gradient_norm = norm(combine({{1, before.weights}, {-1, marginal}}));
  sweep.point = {std::move(a), std::move(psi)};
  return sweep;
}

}  // namespace sower
