#pragma once

// The potentials that sgd starts from.

#include "host/core/message.hpp"
#include "host/solvers/sgd/far_points.hpp"
#include "host/solvers/sgd/schedule.hpp"

namespace sower {

struct SgdStart {
  /// Its psi has a mean of 0 under its nu.
  DualPoint point;
  FarPoints far;
};

/// Sketches whatever `given` lacks.
SgdStart complete_start(const Problem& problem, const SgdSchedule& schedule, DualPoint given,
                        const Passes& passes, RandomSource& random);

/// count_partners() at the start, with a warning if they are too few for sampling.
double check_partners(const Problem& problem, const Vec& psi, const PassSettings& settings,
                      Monitor& monitor, const Warn& warn);

/// The pairs that steps would take to reach a warm start's error. The first steps are large enough
/// to erase a good start, so the schedule skips that many.
Index pairs_worth(const Problem& problem, double error, double tolerance, double partners);

}  // namespace sower
