#include "host/solvers/driver.hpp"

namespace sower {
namespace {

void report(const Outcome& outcome, Monitor& monitor) {
  if (const Fit* fit = outcome.measured)
    monitor.report({fit->objective, fit->error, fit->certified, fit->gradient_norm},
                   fit->point.psi);
}

void save(Iteration& method, Checkpointer& checkpoints, bool at_once) {
  if (!method.can_save()) return;
  const auto state = [&method](Archive& archive) { method.save(archive); };
  if (at_once) {
    checkpoints.save(state);
  } else {
    checkpoints.save_if_due(state);
  }
}

Status iterate(Driver& driver, Iteration& method, const SolveContext& solve) {
  for (Outcome outcome = method.begin();; outcome = driver.step()) {
    report(outcome, solve.monitor);
    if (const std::optional<Status> status = driver.review(outcome)) return *status;
    save(method, solve.checkpoints, outcome.is_milestone);
  }
}

}  // namespace

Outcome Driver::step() {
  const Outcome outcome = method_.step(budget_);
  budget_.count_step();
  return outcome;
}

std::optional<Status> Driver::review(const Outcome& outcome) {
  if (outcome.measured != nullptr && outcome.finality != Finality::provisional) {
    converged_ = outcome.measured->meets(tolerance_, goal_);
    if (converged_ && outcome.finality == Finality::final) return Status::converged;
  }
  if (outcome.dead_end) return outcome.dead_end;
  PrecisionLadder& precision = method_.precision();
  if (precision.is_checking() || (outcome.needs_precision && !precision.climb()))
    return Status::stalled;
  return outcome.awaits_measurement ? std::nullopt : budget_.exhausted();
}

Status Driver::finish() {
  std::optional<Status> status = review(method_.begin());
  while (!status) status = advance();
  return *status;
}

Fit drive(Iteration& method, const SolveContext& solve) {
  solve.checkpoints.load([&method](Archive& archive) { method.load(archive); });
  Driver driver(method, solve.settings.tolerance, solve.monitor,
                method.limits(solve.monitor.stop()), solve.settings.objective);
  Status status = Status::stalled;
  bool interrupted = false;
  try {
    status = iterate(driver, method, solve);
  } catch (const Interrupted& interruption) {
    solve.monitor.stop_polling();
    status = interruption.status;
    interrupted = true;
  }
  save(method, solve.checkpoints, true);
  // A limit that cuts short the pursuit of a proof takes nothing from the estimate.
  if (driver.has_converged() && status != Status::cancelled) status = Status::converged;

  Fit fit = method.conclude(status);
  fit.precision = method.precision().used();
  try {
    if (solve.settings.certify && !fit.certified && !interrupted) method.certify(fit);
  } catch (const Interrupted& interruption) {
    fit.status = interruption.status;
  }
  // Whatever a method says, `converged` never leaves here with a larger error.
  if (fit.status == Status::converged && !fit.meets(solve.settings)) fit.status = Status::stalled;
  return fit;
}

}  // namespace sower
