#pragma once

#include "host/solvers/driver.hpp"

namespace sower {

/// Maximum likelihood (eta = 0) by an active-set Newton method. Its error is the proven gap
/// log max_j K_j. The support is in spatial order, if it has one. An empty start means a cold one.
Fit solve_by_newton(const Problem& problem, const Vec& start, const SolveContext& solve);

/// From the support's masses, and -log L.
DualPoint point_of_masses(const Problem& problem, const std::vector<double>& x, const Vec& a);

}  // namespace sower
