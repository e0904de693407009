#pragma once

// What a request leaves to the library, settled before the solve.

#include "host/api/solve.hpp"
#include "host/problem/problem.hpp"

namespace sower {

/// Gives a barycenter or a deconvolution a support, if it has none and will not find its own atoms.
void settle_support(Request& request, const Options& options, Backend& backend, const Warn& warn);

/// For a request that gives none.
double choose_epsilon(const Request& request, const Problem& problem);

/// Solves a barycenter of far inputs with them moved together, where it takes the sweeps and the
/// precision of near ones. Null for any other request. `warnings` are those so far.
SolvedState solve_if_far_apart(const Request& request, const Options& options,
                               const std::shared_ptr<Backend>& backend,
                               const std::vector<std::string>& warnings);

}  // namespace sower
