#pragma once

// The estimator for a source that is met one piece at a time. The problem's own source is the
// first piece, and the support is fixed.

#include "host/core/monitor.hpp"
#include "host/intake/intake.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// Takes a number of points to draw, or a chunk's index.
using ReadPiece = std::function<TakenCloud(Index)>;

inline constexpr Index kFirstDraws = 2048;

/// Stochastic steps, each from a batch of fresh points. Its error is an estimate.
Fit solve_from_draws(const Problem& problem, const SolverSettings& settings, const ReadPiece& draw,
                     Vec start, Monitor& monitor);

/// One pass of stochastic steps, then exact sweeps of one pass each. Its error is proven.
Fit solve_from_chunks(Problem& problem, const SolverSettings& settings, Index chunks,
                      const ReadPiece& read, Vec start, Monitor& monitor);

}  // namespace sower
