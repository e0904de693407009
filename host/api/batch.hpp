#pragma once

#include "host/api/solve.hpp"

namespace sower {

/// Small members are solved together on `device`, or else on the one that the options choose.
std::vector<Solution> solve_batch(std::vector<Request> requests, const Options& options,
                                  std::shared_ptr<kernels::Backend> device = nullptr);

}  // namespace sower
