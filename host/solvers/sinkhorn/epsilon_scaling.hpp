#pragma once

// Sweeps contract by 1 - epsilon / eta. Where that is slow, they begin at a larger epsilon, which
// falls stage by stage to the problem's own.

#include "host/problem/problem.hpp"

namespace sower {

/// Whether sweeps at this epsilon are slow enough to need help.
bool is_stiff(const Problem& problem, double epsilon);

struct FirstStage {
  double epsilon;
  /// Whether the cost's range and the prior's stiffness are so many epsilons that sweeps alone are
  /// sure to be slow.
  bool is_sharp = false;
};

FirstStage first_stage(const Problem& problem);
/// The epsilon at which a start with that error is only a few epsilons off.
double stage_for_start(const Problem& problem, double error);

/// The residual that ends a stage. Corrected sweeps go further in each, and so take fewer stages.
double stage_residual(bool corrected);
bool stage_is_over(double residual, Index sweeps, bool corrected);
double next_epsilon(const Problem& problem, double epsilon, bool corrected);

}  // namespace sower
