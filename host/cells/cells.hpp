#pragma once

#include "host/problem/cloud.hpp"
#include "kernels/common/costs.hpp"

#include <array>

namespace sower {

/// A partition of a cloud into runs of adjacent points.
struct Cells {
  Index count = 0;
  Buffer<Id> cell_of;
  /// count + 1 positions.
  Buffer<Id> starts;
};

/// For each split of the cloud's tree, its node's mass times variance under `law`. The cloud is in
/// spatial order, unless it has no geometry.
Vec score_splits(const Cloud& cloud, const Law& law);

/// A cloud to be cut.
struct Uncut {
  const Vec& scores;
  /// A point whose pin is positive gets a cell to itself, beyond the number wanted.
  const Vec& pins;
};

/// About `wanted` cells, as if the one with the highest score were split again and again.
Cells cut_into_cells(const Uncut& cloud, Index wanted);
/// The same for two clouds, with the launches and the wait of one.
std::array<Cells, 2> cut_into_cells(const Uncut& first, const Uncut& second, Index wanted);

struct Representatives {
  /// One point for each cell, with the cell's mass.
  Cloud cloud;
  /// A member drawn from each cell.
  Buffer<Id> picks;
  /// How many of each cell's points have mass.
  Vec members;
  /// A guess at the potential at each point; empty if none was given.
  Vec potential;
};

/// Each cell's centroid in low dimension. Otherwise a member, drawn by `law` and given an
/// importance weight, or drawn by weight if `law` is null.
Representatives represent_cells(const Cells& cells, const Cloud& cloud, const Law* law,
                                const Vec& potential, kernels::CostKind kind, RandomSource& random);

bool uses_centroids(const Cloud& cloud);

/// Finds on the device, for each side, a threshold that at most `wanted` of its values exceed, and
/// nearly that many where ties allow.
Deferred<kernels::Thresholds> find_thresholds(Backend& backend,
                                              const kernels::LowerThresholds::Side& first,
                                              const kernels::LowerThresholds::Side& second = {});
/// The same for the host. The scores are not negative, and only the first may be infinite.
double threshold_for(const Vec& scores, Index wanted);

/// 1 where a value exceeds the threshold, and 0 elsewhere.
Vec mark_above(const Vec& values, double threshold);
Vec magnitude(const Vec& values);

}  // namespace sower
