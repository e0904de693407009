#pragma once

#include "host/api/request.hpp"
#include "kernels/backend.hpp"

namespace sower {

/// On the given back end, or else on the device that the options choose.
Solution solve(const Request& request, const Options& options,
               std::unique_ptr<kernels::Backend> backend = nullptr);

}  // namespace sower
