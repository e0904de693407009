#pragma once

#include "host/problem/cloud.hpp"
#include "kernels/common/costs.hpp"

namespace sower {

/// A partition of a cloud into runs of adjacent points.
struct Cells {
  Index count = 0;
  Buffer<Id> cell_of;
  /// count + 1 positions.
  Buffer<Id> starts;
};

/// About `wanted` cells, as if the one with the most mass times variance under `law` were split
/// again and again. The cloud is in spatial order, unless it has no geometry.
Cells cut_into_cells(const Cloud& cloud, const Vec& law, Index wanted);

Vec sum_cells(const Cells& cells, const Vec& values);

/// A law that gives every cell with mass the same share, spread within it by weight.
Vec spread_over_cells(const Cells& cells, const Cloud& cloud);

/// One point for each cell, with the cell's mass: its centroid in low dimension, and otherwise a
/// drawn member. `picks` holds drawn members either way.
Sample represent_cells(const Cells& cells, const Cloud& cloud, kernels::CostKind kind,
                       RandomSource& random);

bool uses_centroids(const Cloud& cloud);

}  // namespace sower
