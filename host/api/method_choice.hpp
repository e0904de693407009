#pragma once

// What `auto` means for the method.

#include "host/core/monitor.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// By the problem's size alone. Never Auto, and Sgd only if that was asked for.
Method method_by_size(const Problem& problem, const Method& asked, double tolerance);

/// The same, but a large problem's method also depends on a look at a few rows of its plan.
Method choose_method(const Problem& problem, const Options& options, const SolverSettings& settings,
                     Monitor& monitor);

}  // namespace sower
