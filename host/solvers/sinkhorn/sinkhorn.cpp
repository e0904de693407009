#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"

#include <algorithm>

namespace sower {
namespace {

constexpr Index kDefaultMostSweeps = 100000;
/// Sweeps without a lower residual that show it will not fall. Far from rounding, mass may still be
/// crossing a gap. Within rounding, floats give way sooner where doubles may take over.
constexpr Index kIdleSweepsToGiveUp = 2000;
constexpr Index kIdleSweepsAtRounding = 20;
constexpr Index kIdleSweepsToWiden = 3;
/// Floats cannot prove a tolerance that their rounding takes this share of.
constexpr double kMostRoundingShare = 0.25;
/// A residual this far below the rounding has nothing more to give.
constexpr double kSpentResidual = 0.01;

/// Allocates now what the growing history would ask for later, where allocating is dear.
void reserve_history(const Problem& problem) {
  if (!problem.backend().capabilities().gpu) return;
  // An image and a residual for each entry, and what one sweep and the best result hold.
  constexpr int kVectors = 2 * (kernels::kAndersonDepth + 1) + 10;
  std::vector<Vec> kept_by_the_scope(kVectors);
  for (Vec& vector : kept_by_the_scope) vector = Vec(problem.backend(), problem.support.count);
  if (!problem.marginal->couples_columns()) return;
  // The drift's milestones, and the answers of one sweep.
  constexpr int kAnswers = kernels::DivergencesFrom::kMost + 4;
  const Index entries = problem.marginal->prior(problem).weights.size();
  for (int k = 0; k < kAnswers; ++k) kept_by_the_scope.emplace_back(problem.backend(), entries);
}

}  // namespace

SinkhornIteration::SinkhornIteration(const Problem& problem, const SolverSettings& settings,
                                     Vec start, Monitor& monitor, const Variant& variant)
    : Iteration({problem, settings.precision}),
      scratch_(problem.backend()),
      problem_(problem),
      settings_(settings),
      monitor_(monitor),
      variant_(variant),
      epsilon_(start.empty() ? first_epsilon(problem) : problem.epsilon),
      anderson_(
          start.empty() ? filled(problem.backend(), problem.support.count, 0) : std::move(start),
          problem.support_ranks) {
  if (problem.marginal->couples_columns()) drift_.emplace(problem, settings);
  reserve_history(problem);
}

Outcome SinkhornIteration::step(const Budget& budget) {
  // A result must be of the problem itself.
  if (is_scaling() && (budget.iterations_left() == 1 || precision_.is_checking()))
    set_epsilon(problem_.epsilon);

  Sweep sweep(problem_, passes(), anderson_.iterate());
  anderson_.measure(sweep.residuals, sweep.relevance);
  if (drift_ && !is_scaling()) drift_->measure(sweep.components);
  const Certificate proof = sweep.certificate();
  if (variant_.counts_iterations) monitor_.count_iterations(1);

  Outcome outcome = keep_if_best(sweep, proof);
  if (best_.error <= settings_.tolerance && outcome.finality == Finality::final) return outcome;
  if (!proof.is_finite() && !anderson_.has_extrapolated() &&
      precision_.arithmetic() == Arithmetic::f64) {
    outcome.dead_end = Status::diverged;
    return outcome;
  }

  safeguard_.choose_start(anderson_, sweep, proof, epsilon_, is_stiff(problem_, epsilon_));
  if (!is_scaling() || !proof.is_finite()) {
    review_progress(proof, outcome);
  } else if (stage_is_over(proof.residual, safeguard_.sweeps())) {
    anderson_.drop_extrapolation();
    set_epsilon(next_epsilon(problem_, epsilon_));
  }
  return outcome;
}

const Passes& SinkhornIteration::passes() {
  if (!passes_ || passes_->settings().epsilon != epsilon_ ||
      passes_->settings().arithmetic != precision_.arithmetic()) {
    passes_.emplace(problem_,
                    PassSettings{epsilon_, precision_.arithmetic(),
                                 problem_.marginal->slack_for(problem_, settings_.tolerance),
                                 settings_.may_skip, variant_.chunks, !precision_.is_capped()},
                    monitor_);
  }
  return *passes_;
}

void SinkhornIteration::set_epsilon(double epsilon) {
  epsilon_ = epsilon;
  anderson_.restart();
  safeguard_.forget();
}

Outcome SinkhornIteration::keep_if_best(Sweep& sweep, const Certificate& proof) {
  const bool first = sweeps_++ == 0;
  if (is_scaling()) return {};
  if (first) start_error_ = proof.start_error;
  if (drift_ ? drift_->record(proof, precision_.arithmetic() == Arithmetic::f64)
             : proof.is_finite() && proof.error < best_.error) {
    best_ = {.point = std::move(sweep.point),
             .objective = proof.objective,
             .error = proof.error,
             .gradient_norm = proof.gradient_norm,
             .certified = true,
             .swept = true};
  }
  if (drift_) drift_->judge(best_);
  return {.measured = best_.exists() ? &best_ : nullptr,
          .finality =
              drift_ && drift_->wants_more_sweeps() ? Finality::seeking_proof : Finality::final};
}

/// An arithmetic serves until only a wider one could prove the tolerance, or make progress.
void SinkhornIteration::review_progress(const Certificate& proof, Outcome& outcome) {
  const double tolerance = settings_.tolerance;
  const Index idle = safeguard_.idle_sweeps();
  const bool at_rounding = safeguard_.lowest_residual() < proof.floor();
  if (precision_.arithmetic() == Arithmetic::f64) {
    const bool stuck =
        idle > (at_rounding ? kIdleSweepsAtRounding : std::max(kIdleSweepsToGiveUp, sweeps_ / 2));
    const bool unprovable =
        proof.floor() > tolerance && proof.residual < kSpentResidual * proof.floor();
    outcome.needs_precision = stuck || unprovable;
    return;
  }

  const bool capped = precision_.is_capped();
  const bool stuck = !proof.is_finite() || idle > kIdleSweepsToGiveUp ||
                     (at_rounding && idle >= (capped ? kIdleSweepsAtRounding : kIdleSweepsToWiden));
  // Widen for the sweep that is expected to finish, rather than repeat it. A caller who asked for
  // floats gets only one in doubles, so that one must not come early.
  const double next_residual =
      proof.residual * (capped ? 2 : std::min(1.0, 2 * safeguard_.contraction()));
  const bool needs_proof =
      proof.floor() > kMostRoundingShare * tolerance && next_residual <= tolerance;
  outcome.needs_precision = stuck || needs_proof;
  if (stuck) anderson_.restart();
  if (outcome.needs_precision) safeguard_.forget();
}

Limits SinkhornIteration::limits(const Stop& stop) const {
  return stop.max_iterations ? Limits{.iterations = *stop.max_iterations}
                             : Limits{.steps = kDefaultMostSweeps};
}

Fit SinkhornIteration::conclude(Status status) {
  Fit fit = best_.exists() ? take_best()
                           : sketched_fit(problem_, precision_.arithmetic(), settings_.seed,
                                          iterate(), monitor_);
  fit.status = status;
  return fit;
}

void SinkhornIteration::load(Archive& archive) {
  Vec psi;
  archive.on_support("psi", psi);
  if (!psi.empty()) anderson_.restart_from(std::move(psi));
  archive.number("sinkhorn.epsilon", epsilon_);
  epsilon_ = std::max(epsilon_, problem_.epsilon);
}

void SinkhornIteration::save(Archive& archive) {
  Vec psi = iterate();
  archive.on_support("psi", psi);
  archive.number("sinkhorn.epsilon", epsilon_);
}

Fit solve_by_sinkhorn(const Problem& problem, Vec start, const SolveContext& solve,
                      const ChunkedSource* chunks) {
  SinkhornIteration iteration(problem, solve.settings, std::move(start), solve.monitor,
                              {.chunks = chunks});
  return drive(iteration, solve);
}

}  // namespace sower
