#pragma once

// What it can cost to repair a plan whose second marginal is off. See docs/mathematics.md.

#include "host/problem/problem.hpp"

namespace sower {

/// A plan with rows mu, and columns m in the place of nu.
struct Mismatch {
  /// At least KL(m | nu).
  double kl = kInfinity;
  /// The largest psi less the smallest.
  double psi_range = 0;
  /// The root mean squares of a under mu and of psi under nu, summed.
  double potential_size = 0;
  /// The same for the points' squared norms.
  double squared_radius = 0;
  /// The source's largest squared norm, where it has more points than the problem holds.
  double source_reach = 0;
};

/// A bound on OT_epsilon(mu, nu) less the plan's dual value. Infinite where the costs have no known
/// range.
double cost_of_repair(const Problem& problem, const Mismatch& mismatch);

}  // namespace sower
