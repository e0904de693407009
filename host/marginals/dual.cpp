#include "host/marginals/dual.hpp"

namespace sower {
namespace {

const Vec& log_prior_of(const Problem& problem) {
  return problem.mixing ? problem.mixing->log_prior() : problem.support.log_weights;
}

Vec tilted_prior(const Problem& problem, const Vec& potential, double temperature) {
  const double factor = temperature == 0 ? 1 / problem.epsilon : -1 / temperature;
  if (!problem.mixing) return combine({{1, log_prior_of(problem)}, {factor, potential}});
  return combine({{1, log_prior_of(problem)}, {factor, problem.mixing->collect(potential)}});
}

Vec log_answer(const Problem& problem, const Vec& psi, double eta) {
  if (problem.is_transport()) return problem.support.log_weights.clone();
  // Two shifts: after the first the exponents are small, so the second normalises to full
  // precision.
  Vec exponents = tilted_prior(problem, psi, eta);
  exponents = combine({{1, exponents}}, -largest(exponents));
  return combine({{1, exponents}}, -log_sum_exp(exponents));
}

Vec spread(const Problem& problem, Vec log_proportions) {
  return problem.mixing ? problem.mixing->log_spread(log_proportions) : std::move(log_proportions);
}

}  // namespace

Vec log_answer(const Problem& problem, const Vec& psi) {
  return log_answer(problem, psi, problem.eta);
}

Vec log_target(const Problem& problem, const Vec& psi) {
  return spread(problem, log_answer(problem, psi));
}

Target target_of(const Problem& problem, const Vec& psi) {
  return target_of(problem, psi, problem.eta);
}

Target target_of(const Problem& problem, const Vec& psi, double eta) {
  Target target;
  Vec log_proportions = log_answer(problem, psi, eta);
  // Unlike -eta log S, a sum with this term stays accurate when eta is enormous.
  if (!problem.is_transport()) target.prior_kl = divergence(log_proportions, log_prior_of(problem));
  target.log_weights = spread(problem, std::move(log_proportions));
  target.weights =
      problem.is_transport() ? problem.support.weights.clone() : exponential(target.log_weights);
  if (problem.is_likelihood()) return target;
  const Ranks layers = problem.layer_ranks();
  target.value = target.mean = layers.mean(weighted_sum(target.weights, psi));
  if (!problem.is_transport()) target.value += eta * target.prior_kl;
  if (problem.mixing) target.value -= problem.epsilon * layers.mean(problem.mixing->entropy());
  return target;
}

Vec log_density_of_answer(const Problem& problem, const Vec& psi) {
  const Vec pull = problem.mixing ? problem.mixing->collect(psi) : psi.clone();
  return combine({{-1 / problem.eta, pull}}, -log_sum_exp(tilted_prior(problem, psi, problem.eta)));
}

Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon) {
  return combine({{epsilon, log_weights}, {1, potential}});
}

Vec plan_potential(const Problem& problem, const Target& target, const Vec& psi) {
  return combine(
      {{problem.epsilon, target.log_weights}, {problem.is_likelihood() ? 0.0 : 1.0, psi}});
}

Vec own_a(const Problem& problem, const Vec& a, double direction) {
  if (!problem.is_barycenter()) return a.clone();
  std::vector<Vec> parts;
  parts.reserve(problem.source.group_count());
  for (Index k = 0; k < problem.source.group_count(); ++k) {
    parts.push_back(combine({{1, values_in_group(problem.source, a, k)}},
                            direction * problem.epsilon * std::log(problem.mixing->theta()[k])));
  }
  return concatenate(std::move(parts));
}

Vec b_from_psi(const Problem& problem, const Vec& psi) {
  const double epsilon = problem.epsilon;
  if (problem.is_likelihood()) return psi.clone();
  if (problem.mixing && !problem.mixing->is_disjoint()) {
    return combine(
        {{1, psi}, {epsilon, log_target(problem, psi)}, {-epsilon, problem.support.log_weights}});
  }
  if (problem.mixing) {
    return combine(
        {{1, psi}, {epsilon, problem.mixing->lift(log_density_of_answer(problem, psi))}});
  }
  const double log_sum = log_sum_exp(tilted_prior(problem, psi, problem.eta));
  return combine({{1 - epsilon / problem.eta, psi}}, -epsilon * log_sum);
}

bool is_singular(const Problem& problem) {
  return std::abs(1 - problem.epsilon / problem.eta) < 1e-3;
}

Vec psi_from_b(const Problem& problem, const Vec& b) {
  if (problem.is_likelihood()) return b.clone();
  const double gain = problem.epsilon / problem.eta;

  if (problem.mixing) {
    // Only each component's mean of psi is lost, and the first pass does not depend on it.
    return combine({{1, b},
                    {is_singular(problem) ? 0 : gain / (1 - gain),
                     problem.mixing->lift(problem.mixing->collect(b))}});
  }

  const double log_sum = log_sum_exp(tilted_prior(problem, b, problem.eta - problem.epsilon));
  return combine({{1 / (1 - gain), b}}, problem.epsilon * log_sum);
}

}  // namespace sower
