#pragma once

#include "host/problem/problem.hpp"
#include "host/problem/unbalance.hpp"

#include <sower/summary.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

namespace sower {

/// How large an objective's error may be. By default, any size.
struct ObjectiveGoal {
  /// Of the objective; and an error that is small enough whatever the objective is.
  double share = 0;
  double floor = kInfinity;
  /// The solvers then see the normalised problem's objective. A share holds for the caller's too,
  /// and for the mass. Without a share, the floor is on the caller's.
  std::optional<Unbalance> unbalance{};

  [[nodiscard]] double allowed(double objective) const {
    if (!unbalance || std::isinf(floor)) return std::max(floor, share * std::abs(objective));
    const double mass = unbalance->mass(objective);
    if (share == 0) return floor / mass;
    const double callers = std::abs(unbalance->objective(objective)) / mass;
    return std::max(floor,
                    share * std::min({std::abs(objective), callers, unbalance->mass_scale()}));
  }
};

/// What every solver is told, beside the problem.
struct SolverSettings {
  double tolerance = 1e-4;
  Precision precision = Precision::automatic;
  bool may_skip = true;
  bool certify = false;
  std::uint64_t seed = 0;
  /// Whether an estimate of the error may be checked by more sweeps, where they are cheap.
  bool exact_checks = true;
  /// Whether `auto` chose the method. sgd should then end as stalled once sweeps would be quicker.
  bool yields_to_sweeps = false;
  ObjectiveGoal objective{};
  /// Whether sweeps may end on an estimate of the objective's error, where a proof needs more.
  bool may_estimate = false;
  /// In bytes, for stored costs and kept pairs.
  double memory_budget = 0;
  /// Whether the start may be the answer, or may be of no use. A sweep then tries it first.
  bool tries_start = false;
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
  /// What `converged` means.
  [[nodiscard]] bool meets(double tolerance, const ObjectiveGoal& goal) const {
    return error <= tolerance && objective_error <= goal.allowed(objective);
  }
  [[nodiscard]] bool meets(const SolverSettings& settings) const {
    return meets(settings.tolerance, settings.objective);
  }
  /// The error that would be as far from the tolerance as the objective's is from its goal.
  [[nodiscard]] double objective_as_error(const SolverSettings& settings) const {
    const double allowed = settings.objective.allowed(objective);
    return std::isinf(allowed) ? 0 : settings.tolerance * objective_error / allowed;
  }
};

}  // namespace sower
