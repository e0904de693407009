#pragma once

#include "host/api/request.hpp"
#include "kernels/backend.hpp"

namespace sower {

using SolvedState = std::shared_ptr<detail::SolutionState>;

/// On the given back end, or else on the device that the options choose.
SolvedState solve_to_state(Request request, const Options& options,
                           std::shared_ptr<kernels::Backend> backend = nullptr);

template <class Result = Solution>
Result solve(const Request& request, const Options& options,
             std::shared_ptr<kernels::Backend> backend = nullptr) {
  return Result(solve_to_state(request, options, std::move(backend)));
}

}  // namespace sower
