#pragma once

#include "host/problem/problem.hpp"

namespace sower {

/// Gives both clouds their axes if both are grids with the same nesting, the cost is squared
/// Euclidean, and separable passes would be faster. Returns whether it did.
bool recognise_grids(Problem& problem);

inline bool are_grids(const Cloud& rows, const Cloud& columns) {
  return !rows.grid.empty() && !columns.grid.empty();
}

/// The shapes and positions of the passes that take values on one grid to the other.
std::vector<kernels::AxisPass> axis_passes(const Cloud& rows, const Cloud& columns);
/// The pairs that those evaluate.
Index separable_pairs(const Cloud& rows, const Cloud& columns);

}  // namespace sower
