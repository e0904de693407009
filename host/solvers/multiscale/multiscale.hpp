#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

/// The clouds are in spatial order. An empty start means a cold one. A result is certified when,
/// and only when, the levels reached the full problem.
Fit solve_by_multiscale(const Problem& problem, Vec start, const SolveContext& solve);

}  // namespace sower
