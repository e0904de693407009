#pragma once

#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

#include <span>

namespace sower {

/// Potentials that sweeps go on from, and the work that found them.
struct HeadStart {
  /// Empty if there are none. In the order of the support as it was given.
  std::vector<double> psi;
  Monitor::Counts work;
};

/// Of a problem on the host, with a metric or a matrix, and a marginal that does not mix.
struct SmallTask {
  const Problem* problem;
  /// The residual to aim at.
  double residual;
  Index most_steps;
};

/// Solves them all on one device, in one launch and two waits.
std::vector<HeadStart> find_head_starts(Backend& device, std::span<const SmallTask> tasks);

}  // namespace sower
