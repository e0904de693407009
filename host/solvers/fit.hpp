#pragma once

#include "host/problem/problem.hpp"

#include <sower/summary.hpp>

#include <optional>

namespace sower {

/// What every solver is told, beside the problem.
struct SolverSettings {
  double tolerance = 1e-4;
  Precision precision = Precision::automatic;
  bool may_skip = true;
  bool certify = false;
  std::uint64_t seed = 0;
  /// Whether sgd may check its estimate by sweeps, where they are cheap.
  bool exact_checks = true;
};

/// Support points that stand for them all in the plan.
struct CoarseSupport {
  Cloud cloud;
  Vec potential;
  /// For each of them, a point of the support drawn from its cell.
  Buffer<Id> picks;
};

/// What every solver returns.
struct Fit {
  DualPoint point;
  Status status = Status::stalled;
  double objective = 0;
  double error = kInfinity;
  double gradient_norm = 0;
  bool certified = false;
  Precision precision = Precision::f64;
  std::optional<CoarseSupport> coarse_support;
};

}  // namespace sower
