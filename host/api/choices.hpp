#pragma once

// What `auto` means for the device, the tolerance and the method.

#include "host/api/request.hpp"
#include "host/problem/problem.hpp"

namespace sower {

std::unique_ptr<Backend> open_device(const Request& request, const Options& options,
                                     const Ranks& ranks);

/// `pairs` counts the caller's points, before any are merged.
double choose_tolerance(const Request& request, const Options& options, Index pairs);

/// Never Auto.
Method choose_method(const Problem& problem, const Method& asked, double tolerance);

}  // namespace sower
