#pragma once

#include "host/problem/problem.hpp"

#include <vector>

namespace sower {

/// Each cell's rows, ascending.
using RowCells = std::vector<std::vector<Id>>;

/// Up to `wanted` cells of the rows that have mass, each of rows that the plan sends to the same
/// place. Distance is the reduced cost C - a - psi, so it needs no geometry, and a cell straddles a
/// gap only where mass crosses it. `part` has no groups.
RowCells cut_by_plan(const Problem& part, const DualPoint& point, const Vec& log_nu, Index wanted,
                     RandomSource& random);

/// A cell for each row that has mass.
RowCells single_rows(const Cloud& source);

}  // namespace sower
