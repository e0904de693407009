#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

/// Transport from a sampler to the support. Its error is measured on fresh draws.
Fit solve_semi_discrete(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                        const SolveContext& solve);

}  // namespace sower
