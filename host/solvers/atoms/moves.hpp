#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

/// Moves the atoms and their masses together towards a local minimum, until D is within about
/// `goal` of a peak of 1 at each. They must be in spatial order. `gap` is the largest log D.
void move_atoms(const Observed& observed, FittedAtoms& fit, double gap, double goal,
                double rounding);

}  // namespace sower
