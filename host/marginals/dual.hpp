#pragma once

// The parts of the dual that follow from any marginal.

#include "host/marginals/marginal.hpp"

namespace sower {

/// The nu of a psi. Making it does not wait for the device; reading its numbers does.
class Target {
 public:
  Target(const Problem& problem, const Vec& psi);

  /// <nu, psi>
  [[nodiscard]] double mean() const;
  /// KL(w | prior)
  [[nodiscard]] double prior_kl() const;
  /// H(a) less <mu, a> and <nu, psi>.
  [[nodiscard]] double penalty() const;
  /// H(a) less <mu, a>.
  [[nodiscard]] double value() const { return mean() + penalty(); }

  Vec log_weights;
  Vec weights;

 private:
  const Problem* problem_;
  Deferred<kernels::Normaliser> normaliser_;
  Deferred<double> prior_kl_;
};

/// log w
Vec log_answer(const Problem& problem, const Vec& psi);
/// log nu
Vec log_target(const Problem& problem, const Vec& psi);

/// potential + epsilon * log_weights, which is what a pass takes.
Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon);

/// From the layered problem's a to that of each input's own plan; back, if `direction` is -1.
Vec own_a(const Problem& problem, const Vec& a, double direction = 1);

/// How far a residual in the plan's sums moves the answer: the prior damps it by epsilon / eta, if
/// it pulls on every direction and the answer is not the plan.
double gain_of(const Problem& problem);

}  // namespace sower
