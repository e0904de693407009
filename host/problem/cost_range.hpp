#pragma once

#include "host/problem/problem.hpp"

#include <functional>

namespace sower {

/// Goes over every pair of a matrix or a functor, on every rank. `poll` may throw to stop it.
CostRange measure_costs(const Problem& problem, const std::function<void()>& poll);

}  // namespace sower
