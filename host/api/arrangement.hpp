#pragma once

#include "host/core/monitor.hpp"
#include "host/intake/intake.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// Merges and orders the points as the method wants them, and returns the method. An interruption
/// leaves them as they are, and stops the solver at its first poll.
Method arrange_points(Intake& intake, const Options& options, const SolverSettings& settings,
                      Monitor& monitor);

/// Makes one point of a deconvolution's equal observations.
void merge_observations(Intake& intake);
/// Refuses an observation with weight that no component can explain. None has merged yet.
void check_every_row_is_explained(const Intake& intake);

}  // namespace sower
