#pragma once

// The one loop. It stops, reports, saves, takes cancellations and widens the arithmetic for every
// method.

#include "host/checkpoints/checkpointer.hpp"
#include "host/solvers/iteration.hpp"

namespace sower {

/// What the methods of one solve share.
struct SolveContext {
  SolverSettings settings;
  Monitor& monitor;
  Checkpointer& checkpoints;
  Warn warn;
};

/// Runs a method until it converges, reaches a limit, is interrupted or can do no more.
Fit drive(Iteration& method, const SolveContext& solve);

/// The steps alone, for a solve within a step of another. It tells no one and saves nothing, and
/// an interruption passes through it.
class Driver {
 public:
  Driver(Iteration& method, double tolerance, const Monitor& monitor, const Limits& limits = {},
         const ObjectiveGoal& goal = {})
      : method_(method), tolerance_(tolerance), goal_(goal), budget_(monitor, limits) {}

  /// One step. Returns a status once there is to be no other.
  std::optional<Status> advance() { return review(step()); }
  Status finish();

  Outcome step();
  /// The stopping rule.
  std::optional<Status> review(const Outcome& outcome);
  /// Whether the last error that could be trusted was within the tolerance.
  [[nodiscard]] bool has_converged() const { return converged_; }

 private:
  Iteration& method_;
  double tolerance_;
  ObjectiveGoal goal_;
  Budget budget_;
  bool converged_ = false;
};

}  // namespace sower
