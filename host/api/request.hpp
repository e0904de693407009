#pragma once

#include <sower/problems.hpp>

namespace sower {

/// An EstimateProblem or a TransportProblem.
struct Request {
  const Measure& source;
  const Measure& support;
  const Cost& cost;
  std::optional<double> epsilon;
  std::optional<double> eta;
  bool is_transport;
};

/// Refuses numbers out of their range, before any work is done.
void check_ranges(const Request& request, const Options& options);

}  // namespace sower
