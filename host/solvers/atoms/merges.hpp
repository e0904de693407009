#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

/// Makes one of atoms within `radius` deviations of each other that are on one hill of D, and puts
/// those as near an end of the counts' range on it, if D is higher there. Returns whether any
/// changed.
bool merge_atoms(const Observed& observed, FittedAtoms& fit, double radius, double rounding);

}  // namespace sower
