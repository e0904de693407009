#include "host/marginals/marginal.hpp"

#include <algorithm>

namespace sower {

Vec Softmax::log_weights() const {
  Vec logs(exponents.backend(), exponents.size());
  logs.backend().for_each(logs.size(), kernels::StoreWeights{view(), logs.data(), nullptr});
  return logs;
}

Softmax Softmax::of(const Iterate& potential, const Vec& log_base, double slope, double epsilon,
                    double* values) {
  Backend& backend = log_base.backend();
  Softmax softmax{Vec(backend, log_base.size()), Deferred<kernels::Normaliser>(backend)};
  backend.accumulate(log_base.size(),
                     kernels::Normalise{potential, log_base.data(), slope, epsilon, values,
                                        softmax.exponents.data(), softmax.normaliser.on_device()});
  return softmax;
}

double Marginal::log_normaliser(const Vec& potential, const Vec& log_base, double slope) {
  const kernels::Normaliser found =
      Softmax::of(Iterate::of(potential.data()), log_base, slope, 0).normaliser.value();
  return found.largest + found.log_sum;
}

bool Marginal::is_singular(const Problem& problem) {
  // Going from b to psi would multiply b's error by more than one over this.
  constexpr double kLeastGap = 1e-3;
  return std::abs(1 - problem.epsilon / problem.eta) < kLeastGap;
}

Response Marginal::respond(const Problem& problem, const Iterate& psi, double epsilon,
                           double* values) const {
  return {Softmax::of(psi, problem.support.log_weights, -1 / problem.eta, epsilon, values)};
}

Marginal::Prior Marginal::prior(const Problem& problem) const {
  return {problem.support.weights, problem.support.log_weights};
}

double Marginal::penalty(const Problem& problem, double epsilon, double prior_kl) const {
  return eta_at(problem, epsilon) * prior_kl;
}

double Marginal::eta_at(const Problem& problem, double /*epsilon*/) const { return problem.eta; }

Vec Marginal::plan_potential(const Problem& problem, const Vec& log_nu, const Vec& psi) const {
  return combine({{problem.epsilon, log_nu}, {1, psi}});
}

Vec Marginal::b_from_psi(const Problem& problem, const Vec& psi) const {
  const double log_sum = log_normaliser(psi, problem.support.log_weights, -1 / problem.eta);
  return combine({{1 - problem.epsilon / problem.eta, psi}}, -problem.epsilon * log_sum);
}

Vec Marginal::psi_from_b(const Problem& problem, const Vec& b) const {
  const double log_sum =
      log_normaliser(b, problem.support.log_weights, -1 / (problem.eta - problem.epsilon));
  return combine({{1 / (1 - problem.epsilon / problem.eta), b}}, problem.epsilon * log_sum);
}

/// -eta nu / beta, which is finite where beta is 0 too.
Vec Marginal::prior_derivative(const Problem& problem, const Vec& psi) const {
  const double slope = -1 / problem.eta;
  const double log_sum = log_normaliser(psi, problem.support.log_weights, slope);
  return combine({{-problem.eta, exponential(combine({{slope, psi}}, -log_sum))}});
}

/// The plan with the right rows leaves its columns to eta, and the one with the right columns
/// leaves its rows to the source's penalty.
double Marginal::gap_bound(const Problem& problem, const SweepResiduals& sweep) const {
  return std::min(problem.eta * sweep.at_most(sweep.residual),
                  problem.source_eta * sweep.at_most(sweep.reverse_residual));
}

double Marginal::error_bound(const Problem& /*problem*/, const SweepResiduals& sweep) const {
  return sweep.at_most(std::max(sweep.residual, sweep.reverse_residual));
}

double Marginal::start_error_bound(const Problem& problem, const SweepResiduals& sweep) const {
  if (problem.eta <= problem.epsilon && !judges_plan()) return kInfinity;
  return sweep.at_most(std::max(sweep.start_residual, sweep.reverse_residual));
}

double Marginal::slack_for(const Problem& problem, double tolerance) const {
  // Of the root of the tolerance, which the allowance is compared with.
  constexpr double kShare = 0.01;
  return kShare * std::sqrt(std::min(tolerance, kLoosestTolerance)) /
         (1 + 2 * problem.epsilon / problem.eta + 2 * problem.epsilon / problem.source_eta);
}

Vec Marginal::effective_potential(const Problem& /*problem*/, const Vec& psi) const {
  return psi.clone();
}

/// For eta < epsilon the plain step is a majorise-minimise step, which lowers the start's value.
double Marginal::merit(const Problem& problem, double start_value, double /*objective*/) const {
  return problem.eta >= problem.epsilon ? start_value : -start_value;
}

std::shared_ptr<const Marginal> Marginal::moved(const Buffer<Id>& /*places*/,
                                                Index /*count*/) const {
  return shared_from_this();
}

std::shared_ptr<const Marginal> kl_marginal() { return std::make_shared<Marginal>(); }

}  // namespace sower
