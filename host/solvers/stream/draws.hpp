#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

inline constexpr Index kFirstDraws = 2048;

/// Stochastic steps, each from a batch of about as many fresh points as `draw` is asked for. Its
/// error is an estimate.
Fit solve_from_draws(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                     const SolveContext& solve);

}  // namespace sower
