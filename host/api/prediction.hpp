#pragma once

#include "host/api/solution_state.hpp"

namespace sower {

/// For each of a deconvolution's own observations, how far its log-likelihood is below its peak
/// density's. One without weight may be infinitely far.
std::vector<double> own_costs(const std::shared_ptr<detail::SolutionState>& fit);

}  // namespace sower
