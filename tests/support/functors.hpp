#pragma once

// Custom costs that run on every back end of the test program.

#include <sower/cost.hpp>

namespace sower::tests {

/// |x - y|^2
CustomCost squared_distance_functor();
/// A pseudo-random cost in [0, 1) that forbids one pair in eleven, though never the first column.
CustomCost index_functor();
double index_cost(std::int64_t i, std::int64_t j);
/// NaN for this one pair, and 1 for the rest.
CustomCost faulty_functor(std::int64_t row, std::int64_t column);

}  // namespace sower::tests
