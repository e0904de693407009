#pragma once

#include "host/api/solve.hpp"

namespace sower {

/// Maximum likelihood with no support. `state` has the back end, and any warnings so far.
SolvedState solve_for_atoms(const SolvedState& state, const Request& request,
                            const Options& options, Monitor::Clock::time_point start_time,
                            const Warn& warn);

}  // namespace sower
