#pragma once

#include "host/defaults/point_set.hpp"
#include "host/solvers/driver.hpp"

namespace sower {

struct FoundAtoms {
  /// In the coordinates of the problem's clouds; for counts, rates or probabilities.
  PointSet atoms;
  /// Without a point.
  Fit fit;
};

/// Maximum likelihood with atoms that may lie anywhere. The problem's own support is not used.
/// `start` is an earlier solve's `a`, or is empty.
FoundAtoms find_atoms(const Problem& problem, const Vec& start, const SolveContext& solve);

}  // namespace sower
