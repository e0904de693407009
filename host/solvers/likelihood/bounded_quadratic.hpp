#pragma once

#include <vector>

namespace sower {

/// The d that minimises <gradient, d> + d^T hessian d / 2 with x + d >= 0, by an active-set method.
/// The Hessian is row-major and positive semidefinite. A bound that binds gives exactly -x.
std::vector<double> minimise_bounded_quadratic(std::vector<double> hessian,
                                               std::vector<double> gradient,
                                               const std::vector<double>& x);

}  // namespace sower
