#pragma once

// Default epsilons that follow the sources' own spread, wherever the support lies.

#include "host/problem/problem.hpp"

namespace sower {

struct EpsilonPurpose {
  bool debiased = false;
  /// The spacing of a support that will move says nothing.
  bool support_moves = false;
  /// Whether the points are directions, which are thin across their sphere.
  bool on_sphere = false;
};

/// For a barycenter, or a free support.
double own_epsilon(const Problem& problem, const EpsilonPurpose& purpose);

}  // namespace sower
