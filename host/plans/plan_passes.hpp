#pragma once

// Passes over a fit's plan.

#include "host/problem/fit.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// Floats, where they served the solve and round well within its tolerance.
PassSettings settings_for_plan(const Problem& problem, const Fit& fit, double tolerance);

}  // namespace sower
