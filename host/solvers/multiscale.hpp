#pragma once

#include "host/solvers/fit.hpp"
#include "host/solvers/monitor.hpp"

namespace sower {

/// The clouds are in spatial order. An empty start means a cold one. A result is certified when,
/// and only when, the levels reached the full problem.
Fit solve_by_multiscale(const Problem& problem, const SolverSettings& settings, Vec start,
                        Monitor& monitor);

}  // namespace sower
