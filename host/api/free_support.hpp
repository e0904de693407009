#pragma once

#include "host/api/solve.hpp"

namespace sower {

/// Moves the support's points downhill by L-BFGS, with a warm-started solve at each position.
SolvedState move_support(const Request& request, const Options& options,
                         const std::shared_ptr<kernels::Backend>& backend,
                         std::vector<std::string> warnings);

}  // namespace sower
