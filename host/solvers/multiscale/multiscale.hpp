#pragma once

#include "host/core/monitor.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// The clouds are in spatial order. An empty start means a cold one. A result is certified when,
/// and only when, the levels reached the full problem.
Fit solve_by_multiscale(const Problem& problem, const SolverSettings& settings, Vec start,
                        Monitor& monitor);

}  // namespace sower
