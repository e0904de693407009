#pragma once

#include "host/api/solution_state.hpp"

namespace sower {

/// Of each of a deconvolution's own observations. One without weight may have -infinity.
std::vector<double> own_log_likelihoods(const std::shared_ptr<detail::SolutionState>& fit);

}  // namespace sower
