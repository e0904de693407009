#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

/// An empty start means a cold one, and psi alone will do.
Fit solve_by_sgd(const Problem& problem, const Sgd& options, DualPoint start,
                 const SolveContext& solve);

}  // namespace sower
