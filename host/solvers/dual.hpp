#pragma once

// How psi becomes nu: the one step in which the problems differ.

#include "host/problem/problem.hpp"

namespace sower {

/// nu = softmax(log beta - psi / eta), which is beta for transport.
struct Target {
  Vec log_weights;
  Vec weights;
  /// <nu, psi>
  double mean = 0;
  /// KL(nu | beta)
  double prior_kl = 0;
  /// <nu, psi> + eta KL(nu | beta), so that H(a) = <mu, a> + value.
  double value = 0;
};

Vec log_target(const Problem& problem, const Vec& psi);
Target target_of(const Problem& problem, const Vec& psi);

/// What a pass takes as the columns' potential.
Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon);

/// The paper's b, for which the plan is mu beta exp((a + b - C) / epsilon).
Vec b_from_psi(const Problem& problem, const Vec& psi);
/// Needs eta to differ from epsilon.
Vec psi_from_b(const Problem& problem, const Vec& b);

}  // namespace sower
