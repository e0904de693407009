#include "host/solvers/dual.hpp"

namespace sower {
namespace {

Vec tilted_prior(const Problem& problem, const Vec& potential, double temperature) {
  return combine({{1, problem.support.log_weights}, {-1 / temperature, potential}});
}

}  // namespace

Vec log_target(const Problem& problem, const Vec& psi) {
  if (problem.is_transport()) return problem.support.log_weights.clone();
  // Two shifts: after the first the exponents are small, so the second normalises to full
  // precision.
  Vec exponents = tilted_prior(problem, psi, problem.eta);
  exponents = combine({{1, exponents}}, -largest(exponents));
  return combine({{1, exponents}}, -log_sum_exp(exponents));
}

Target target_of(const Problem& problem, const Vec& psi) {
  Target target;
  target.log_weights = log_target(problem, psi);
  target.weights =
      problem.is_transport() ? problem.support.weights.clone() : exponential(target.log_weights);
  target.value = target.mean = weighted_sum(target.weights, psi);
  if (!problem.is_transport()) {
    // Unlike -eta log S, this form stays accurate when eta is enormous.
    target.prior_kl = divergence(target.log_weights, problem.support.log_weights);
    target.value += problem.eta * target.prior_kl;
  }
  return target;
}

Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon) {
  return combine({{epsilon, log_weights}, {1, potential}});
}

Vec b_from_psi(const Problem& problem, const Vec& psi) {
  const double log_sum = log_sum_exp(tilted_prior(problem, psi, problem.eta));
  return combine({{1 - problem.epsilon / problem.eta, psi}}, -problem.epsilon * log_sum);
}

Vec psi_from_b(const Problem& problem, const Vec& b) {
  const double log_sum = log_sum_exp(tilted_prior(problem, b, problem.eta - problem.epsilon));
  return combine({{1 / (1 - problem.epsilon / problem.eta), b}}, problem.epsilon * log_sum);
}

}  // namespace sower
