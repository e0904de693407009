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
/// A point whose pin is positive gets a cell to itself, beyond that number.
Cells cut_into_cells(const Cloud& cloud, const Vec& law, Index wanted, const Vec& pins);

Vec sum_cells(const Cells& cells, const Vec& values);

/// One point for each cell, with the cell's mass: its centroid in low dimension, and otherwise a
/// member drawn by `law` (by weight, if that is empty). `picks` holds drawn members either way.
Sample represent_cells(const Cells& cells, const Cloud& cloud, Vec law, kernels::CostKind kind,
                       RandomSource& random);

/// 1 where a value exceeds the threshold, and 0 elsewhere.
Vec mark_above(const Vec& values, double threshold);
Vec magnitude(const Vec& values);
/// A threshold that at most `wanted` of the scores exceed, and nearly that many where ties allow.
/// They are not negative, and only the first may be infinite.
double threshold_for(const Vec& scores, Index wanted);

bool uses_centroids(const Cloud& cloud);

}  // namespace sower
