#pragma once

// The lattices of a gridded pass: the quickest that keep a relative bound on every pair. The
// symbols are those of docs/operators.md.

#include "host/problem/nested_boxes.hpp"

#include <array>
#include <optional>

namespace sower {

/// A window's shape, in nodes.
struct WindowShape {
  /// kappa^2
  double variance = 1;
  /// The least distance from a pair's centre to a node outside its window.
  double clearance = 0;

  /// The narrowest whose error is within `slack`.
  static WindowShape within(double slack, int dimension);
  /// On the logarithm of any pair's kernel.
  [[nodiscard]] double error(int dimension) const;
};

/// It serves passes both ways.
struct GridDesign {
  kernels::Lattice source;
  kernels::Lattice support;
  /// For z, y and x: the epsilon of the pass from one lattice's nodes to the other's.
  std::array<double, kernels::kGriddedAxes> axis_epsilons{};
  double log_gain = 0;
  /// Of a pass, in as many pairs of a dense pass in floats. It includes the points left outside.
  double work = kInfinity;
};

struct GridRequest {
  const Cloud& source;
  const Cloud& support;
  double epsilon;
  /// Of the gridding and its rounding together.
  double slack;
  kernels::Capabilities device;
};

/// No design takes less. It does not wait for the device.
double least_grid_work(const GridRequest& request);

/// Empty if the nodes would not fit in memory, or would round by too much.
std::optional<GridDesign> design_grid(const GridRequest& request);

}  // namespace sower
