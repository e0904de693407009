#pragma once

// How large a problem is, in pairs and in cost.

#include "host/problem/problem.hpp"

namespace sower {

/// Gives every rank the same sizes and radii. Call it again when the clouds change.
void agree_on_extent(Problem& problem);

/// The pairs that one pass between the problem's own clouds evaluates, without skipping.
Index pairs_per_pass(const Problem& problem);

/// The sum of the two clouds' squared radii.
double squared_radius_of(const Problem& problem);

/// The cost across a distance whose square is given.
double cost_across(const kernels::CostView& cost, double squared_distance);

/// A bound on every cost less the smallest. Without geometry it is infinite, unless the costs have
/// been measured and none is forbidden. A source in pieces reaches further than the one that is
/// held.
double largest_cost(const Problem& problem, double source_squared_reach = 0);

}  // namespace sower
