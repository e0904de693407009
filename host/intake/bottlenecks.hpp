#pragma once

// Why forbidden pairs leave no plan, in the caller's rows and columns.

#include "host/core/message.hpp"
#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

#include <optional>

namespace sower {

struct Bottleneck {
  Message cause;
  Message remedy;
};

/// What keeps the pairs that cost less than `limit` from making a plan, if anything does. Masses
/// may be off by `tolerance`. Every rank finds one or none does. It polls the monitor.
std::optional<Bottleneck> find_bottleneck(const Problem& problem, double limit, double tolerance,
                                          Monitor& monitor);

}  // namespace sower
