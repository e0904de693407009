#pragma once

// A softmin rounds at the size of epsilon, which swamps an objective that is far smaller.

#include "host/core/monitor.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// Whether it is transport, at an epsilon above every cost.
bool is_blurred_transport(const Problem& problem);

/// Takes the objective of such a problem's sweep again, in a form that does not cancel. It goes
/// over the pairs on the host, so it is for when nothing else will do.
void refine_blurred_objective(const Problem& problem, Fit& fit, Monitor& monitor);

}  // namespace sower
