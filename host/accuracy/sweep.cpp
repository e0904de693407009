#include "host/accuracy/sweep.hpp"

namespace sower {
namespace {

double proven_bound(double residual, double allowance) {
  const double root = std::sqrt(residual) + allowance;
  return root * root;
}

/// The bound of docs/mathematics.md for a mixing. Without geometry the cost's range is only
/// guessed.
double first_order_bound(const Problem& problem, const Sweep& sweep, const Vec& psi,
                         double mismatch) {
  Vec start = sweep.start.clone();
  replace_non_finite(start, 0);
  const double start_range =
      problem.layer_ranks().max(largest(start) + largest(combine({{-1, start}})));
  const double range = start_range + (problem.cost.has_geometry() ? largest_cost(problem)
                                                                  : start_range + problem.eta);
  const Vec log_start = log_answer(problem, sweep.start);
  const double moved = divergence(log_start, log_answer(problem, psi));
  return proven_bound(moved, sweep.allowance) +
         std::sqrt(2 * proven_bound(mismatch, sweep.allowance)) * range / (2 * problem.eta);
}

}  // namespace

Sweep sweep_from(const Problem& problem, const Vec& start, const PassSettings& settings,
                 Monitor& monitor) {
  const Cloud& source = problem.source;
  const Cloud& support = problem.support;
  const double epsilon = settings.epsilon;
  const Passes passes(problem, settings, monitor);

  Sweep sweep;
  const double eta = sweep.eta =
      problem.mixing ? problem.eta * (epsilon / problem.epsilon) : problem.eta;
  const Target before = target_of(problem, start, eta);
  sweep.start = combine({{1, start}}, -before.mean);
  const Vec potential = with_weights(before.log_weights, sweep.start, epsilon);
  auto [a, psi, mean_a, size_of_a] = problem.pass_over_chunks
                                         ? problem.pass_over_chunks(passes, potential)
                                         : passes.there_and_back(source, potential);

  const Target after = target_of(problem, psi, eta);
  const Vec log_marginal =
      combine({{1, before.log_weights}, {-1 / epsilon, psi}, {1 / epsilon, sweep.start}});
  const Vec marginal = exponential(log_marginal);
  sweep.relevance = combine({{0.5, marginal}, {0.5, after.weights}});

  double squared_radius = source.squared_radius;
  if (support.dimension > 0)
    squared_radius += weighted_norm(sweep.relevance, support.squared_norms);
  const double potential_size =
      size_of_a + weighted_norm(sweep.relevance, psi) + weighted_norm(marginal, sweep.start);
  const Ranks layers = problem.layer_ranks();
  const double rounding =
      layers.root_mean_square(sweep_error(problem, settings, potential_size, squared_radius));
  sweep.allowance = rounding * (1 + 2 * epsilon / eta) / std::sqrt(2.0);
  sweep.residual = layers.mean(divergence(log_marginal, after.log_weights));
  sweep.error = proven_bound(sweep.residual, sweep.allowance);
  if (problem.mixing) {
    sweep.error = first_order_bound(problem, sweep, psi,
                                    layers.mean(divergence(log_marginal, before.log_weights)));
  } else if (problem.eta > epsilon) {
    sweep.start_error = proven_bound(divergence(log_marginal, before.log_weights), sweep.allowance);
  }

  sweep.objective = mean_a + after.value;
  // For eta < epsilon the plain step is a majorise-minimise step, and lowers this sum.
  sweep.merit = (problem.eta >= epsilon ? 1 : -1) * (mean_a + before.value - before.mean);
  if (problem.mixing && problem.eta < problem.epsilon) sweep.merit = sweep.objective;
  sweep.merit_noise = epsilon * rounding;
  sweep.gradient_norm = layers.root_mean_square(
      std::sqrt(layers.share()) * norm(combine({{1, before.weights}, {-1, marginal}})));
  sweep.point = {std::move(a), std::move(psi)};
  return sweep;
}

}  // namespace sower
