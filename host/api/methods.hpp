#pragma once

#include "host/api/request.hpp"
#include "host/api/solution_state.hpp"
#include "host/solvers/driver.hpp"

#include <string>

namespace sower {

/// Runs the method, and any that must finish for it, into state.fit. Returns the name of the one
/// whose result that is.
std::string run_solver(detail::SolutionState& state, const Request& request, const Method& method,
                       DualPoint start, const SolveContext& solve);

}  // namespace sower
