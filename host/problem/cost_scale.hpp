#pragma once

#include "host/problem/problem.hpp"

namespace sower {

/// How much the cost varies under mu x beta: the distance between its quantiles `tail` and
/// 1 - tail, from up to `points` points a side. It scales with the cost's units and ignores a
/// constant added to it. 0 only if the costs seen are all equal. It leaves out forbidden pairs and
/// markers; but the whole range, for a tail of 0, has the markers that a plan may need.
double cost_spread(const Problem& problem, Index points, double tail);

/// The default epsilon is this share of the spread between these tails: sharp enough to keep a
/// cloud's shape, and blurred enough to need few sweeps.
inline constexpr double kTailOfSpread = 0.1;
inline constexpr double kEpsilonShareOfSpread = 0.02;

double default_epsilon(const Problem& problem);

}  // namespace sower
