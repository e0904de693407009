#pragma once

#include "host/cells/cells.hpp"
#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

namespace sower {

/// A problem with one point for each cell of another.
struct Coarsening {
  Problem problem;
  Cells rows;
  Cells columns;
  /// A point drawn from each cell.
  Buffer<Id> row_picks;
  Buffer<Id> column_picks;
};

/// About `cells` cells for the support, cut by `law`, and as many for each input of the source.
/// A point whose pin is positive gets a cell to itself.
Coarsening coarsen(const Problem& problem, Index cells, Vec law, const Vec& row_pins,
                   const Vec& column_pins, RandomSource& random, Monitor& monitor);

}  // namespace sower
