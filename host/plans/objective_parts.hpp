#pragma once

#include "host/problem/fit.hpp"

#include <sower/solution.hpp>

namespace sower {

ObjectiveParts split_objective(const Problem& problem, const Fit& fit, double tolerance);

}  // namespace sower
