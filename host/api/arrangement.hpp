#pragma once

#include "host/api/solution_state.hpp"
#include "host/core/monitor.hpp"

namespace sower {

/// Merges and orders the points as the method wants them, and returns the method. An interruption
/// leaves them as they are, and stops the solver at its first poll.
Method arrange_points(detail::SolutionState& state, const Options& options,
                      const SolverSettings& settings, Monitor& monitor);

}  // namespace sower
