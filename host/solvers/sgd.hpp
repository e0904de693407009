#pragma once

#include "host/solvers/fit.hpp"
#include "host/solvers/monitor.hpp"

namespace sower {

/// Exact checks may take this share of the time spent sampling; more if the caller certifies.
inline constexpr double kExactCheckShare = 0.5;

/// An empty start means a cold one, and psi alone will do. With a `check_share` of 0 it relies on
/// its estimate alone, as it must on large problems.
Fit solve_by_sgd(const Problem& problem, const SolverSettings& settings, const Sgd& options,
                 DualPoint start, Monitor& monitor, double check_share = kExactCheckShare);

}  // namespace sower
