#pragma once

// Passes over a fit's plan.

#include "host/problem/fit.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// Floats, where they served the solve and round well within its tolerance.
PassSettings settings_for_plan(const Problem& problem, const Fit& fit, double tolerance);

/// Passes::means between two grids. A mean of positive values is a ratio of two softmins, so it
/// is as separable as they are.
Vec separable_means(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                    const Vec& values, int width);

}  // namespace sower
