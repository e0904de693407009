#pragma once

#include "host/api/solve.hpp"

namespace sower {

/// Chooses eta on the request's support, and then solves with it. `warnings` are those so far.
SolvedState cross_validate(const Request& request, const Options& options,
                           const std::shared_ptr<Backend>& backend,
                           std::vector<std::string> warnings,
                           Monitor::Clock::time_point start_time);

}  // namespace sower
