#pragma once

// Linear systems of a weighted graph, whose weights may span any range.

#include "kernels/common/portable.hpp"

#include <Eigen/Core>

#include <span>
#include <vector>

namespace sower {

struct Link {
  int first;
  int second;
  /// A positive normal number.
  double weight;
};

/// Solves (L + diag(ground)) x = demand, where L is the links' Laplacian, to a relative error of
/// about `accuracy` in the energy norm. A node with no link and no ground stays at 0.
Eigen::VectorXd solve_laplacian(std::span<const Link> links, const Eigen::VectorXd& ground,
                                const Eigen::VectorXd& demand, double accuracy);

}  // namespace sower
