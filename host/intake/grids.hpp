#pragma once

#include "host/problem/problem.hpp"

namespace sower {

/// Gives both clouds their axes if both are grids with the same nesting, the cost is squared
/// Euclidean, and separable passes would be faster. Returns whether it did.
bool recognise_grids(Problem& problem);

/// The pairs that one separable pass evaluates.
Index separable_pairs(const Cloud& rows, const Cloud& columns);

/// PairPass's softmin between two grids, one axis at a time.
Vec separable_softmin(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                      kernels::Arithmetic arithmetic);

}  // namespace sower
