#pragma once

#include "host/core/message.hpp"
#include "host/problem/problem.hpp"

#include <sower/options.hpp>

namespace sower {

/// Warnings, each with a suggestion, where epsilon or eta makes the answer trivial or out of reach.
std::vector<Message> advise(const Problem& problem, const Method& method);

/// For a stream, or for maximum likelihood.
void warn_of_idle_method(bool streamed, const Method& method, const Warn& warn);

}  // namespace sower
