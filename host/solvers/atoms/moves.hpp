#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

struct MoveLimits {
  /// The largest log D.
  double gap;
  /// How near D must come to a peak of 1 at each atom.
  double goal;
  /// On Observed::largest_own_term(), since the objective cannot see a very light row lose its
  /// atom.
  double own_term;
  /// The objective's.
  double rounding;
};

/// Moves the atoms and their masses together towards a local minimum. They must be in spatial
/// order.
void move_atoms(const Observed& observed, FittedAtoms& fit, MoveLimits limits);

}  // namespace sower
