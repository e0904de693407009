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
  /// Whether an estimate of the error may be checked by more sweeps, where they are cheap.
  bool exact_checks = true;
  /// Whether sgd was chosen by `auto`, and should end as stalled once sweeps would be quicker.
  bool yields_to_sweeps = false;
};

/// One point for each cell of a side, which stand for all its points in the plan.
struct CoarseSide {
  Cloud cloud;
  /// With epsilon times the log-weights.
  Vec potential;
  /// For each of them, a point drawn from its cell.
  Buffer<Id> picks;
  Buffer<Id> cell_of;
};

struct CoarsePlan {
  CoarseSide source;
  CoarseSide support;
};

/// What every solver returns.
struct Fit {
  DualPoint point{};
  Status status = Status::stalled;
  double objective = 0;
  double error = kInfinity;
  double gradient_norm = 0;
  bool certified = false;
  /// Whether it comes from a sweep over all pairs.
  bool swept = false;
  /// False where nothing could be measured. The error and the gradient norm are then infinite.
  bool measured = true;
  Precision precision = Precision::f64;
  std::optional<CoarsePlan> coarse{};
  /// How far the objective may be from the minimum; proven if `certified`.
  double objective_error = kInfinity;

  [[nodiscard]] bool exists() const { return !point.psi.empty(); }
};

}  // namespace sower
