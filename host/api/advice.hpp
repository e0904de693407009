#pragma once

#include "host/problem/problem.hpp"

#include <sower/options.hpp>

namespace sower {

/// Warnings, each with a suggestion, where epsilon or eta makes the answer trivial or out of reach.
std::vector<std::string> advise(const Problem& problem, const Method& method);

}  // namespace sower
