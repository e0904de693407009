#pragma once

#include "host/problem/cells.hpp"
#include "host/solvers/multiscale/outliers.hpp"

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
Coarsening coarsen(const Problem& problem, Index cells, Vec law, const Outliers& outliers,
                   RandomSource& random, Monitor& monitor);

}  // namespace sower
