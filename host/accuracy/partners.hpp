#pragma once

// Whether a problem suits sampling. A mean over n sampled columns has a relative variance of about
// J / (n p), where p is the row's number of partners: one over the sum of its squared shares.

#include "host/softmin/passes.hpp"

namespace sower {

/// The median p over a few rows, in the plan that has `psi` as the support's potential. It is
/// infinite if no row could be measured.
double count_partners(const Problem& problem, const Vec& psi, const PassSettings& settings,
                      Monitor& monitor);

/// Whether a point has too few partners for samples to find them sooner than sweeps do.
bool are_few_partners(const Problem& problem, double partners);

}  // namespace sower
