#pragma once

// Using a fit's plan without storing it. Rows are normalised, so its first marginal is mu.

#include "host/solvers/fit.hpp"

#include <sower/solution.hpp>

namespace sower {

/// For each source point, the mean of `width` values a support point. After a multiscale solve
/// the work is linear in the points.
Vec plan_means(const Problem& problem, const Fit& fit, double tolerance, const Vec& values,
               int width);

ObjectiveParts split_objective(const Problem& problem, const Fit& fit, double tolerance);

}  // namespace sower
