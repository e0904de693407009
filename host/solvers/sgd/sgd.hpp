#pragma once

#include "host/core/monitor.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// An empty start means a cold one, and psi alone will do.
Fit solve_by_sgd(const Problem& problem, const SolverSettings& settings, const Sgd& options,
                 DualPoint start, Monitor& monitor, const Warn& warn);

}  // namespace sower
