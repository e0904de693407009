#pragma once

#include "host/core/monitor.hpp"
#include "host/intake/intake.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// Merges and orders the points as the method wants them, and returns the method. An interruption
/// leaves them as they are, and stops the solver at its first poll.
Method arrange_points(Intake& intake, const Options& options, const SolverSettings& settings,
                      Monitor& monitor);

}  // namespace sower
