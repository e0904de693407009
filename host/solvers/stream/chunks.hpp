#pragma once

#include "host/intake/intake.hpp"
#include "host/solvers/driver.hpp"

namespace sower {

/// One pass of stochastic steps, then exact sweeps of one pass each. Its error is proven, or absent
/// if it is stopped before the first sweep ends.
Fit solve_from_chunks(const Problem& problem, Index chunks,
                      const std::function<TakenCloud(Index)>& read, Vec start,
                      const SolveContext& solve);

}  // namespace sower
