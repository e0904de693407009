#pragma once

#include "host/problem/intake.hpp"
#include "host/problem/placement.hpp"
#include "host/solvers/fit.hpp"

#include <mutex>

namespace sower::detail {

struct SolutionState {
  /// First, so that it outlives every buffer.
  std::unique_ptr<Backend> backend;
  /// A Backend serves one thread at a time.
  std::mutex mutex;
  Intake intake;
  Placement source_placement;
  Placement support_placement;
  Fit fit;
  Summary summary;
  /// nu in the caller's order, on the device and, once asked for, on the host.
  Vec weights;
  std::vector<double> host_weights;
};

}  // namespace sower::detail
