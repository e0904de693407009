#pragma once

// How psi becomes nu: the one step in which the problems differ.

#include "host/problem/problem.hpp"

namespace sower {

/// The answer is w = softmax(log prior - M^T psi / eta), and nu = M w. Without a mixing M is the
/// identity, and for transport nu is beta.
struct Target {
  /// Of nu.
  Vec log_weights;
  Vec weights;
  /// <nu, psi>
  double mean = 0;
  /// KL(w | prior)
  double prior_kl = 0;
  /// <nu, psi> + eta KL(w | prior), so that H(a) = <mu, a> + value.
  double value = 0;
};

/// log w
Vec log_answer(const Problem& problem, const Vec& psi);
/// log nu
Vec log_target(const Problem& problem, const Vec& psi);
Target target_of(const Problem& problem, const Vec& psi);
/// At an eta other than the problem's own.
Target target_of(const Problem& problem, const Vec& psi, double eta);
/// log(w / prior), which is finite where the prior is 0 too.
Vec log_density_of_answer(const Problem& problem, const Vec& psi);

/// What a pass takes as the columns' potential.
Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon);
/// That for the support, in the plan of a solver's result.
Vec plan_potential(const Problem& problem, const Target& target, const Vec& psi);

/// From the layered problem's a to that of each input's own plan; back, if `direction` is -1.
Vec own_a(const Problem& problem, const Vec& a, double direction = 1);

/// The paper's b, for which the plan is mu beta exp((a + b - C) / epsilon).
Vec b_from_psi(const Problem& problem, const Vec& psi);
/// Whether eta is so near epsilon that b says next to nothing about nu.
bool is_singular(const Problem& problem);
/// Without a mixing, it needs eta to differ from epsilon.
Vec psi_from_b(const Problem& problem, const Vec& b);

}  // namespace sower
