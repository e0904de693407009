#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/problem/extent.hpp"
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
/// The bound on rounding is far above what it does, so a stage bears one this far above its aim.
constexpr double kStageRoundingShare = 1;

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
      epsilon_(problem.epsilon),
      anderson_({}, problem.support_ranks),
      hidden_(problem.epsilon) {
  if (problem.marginal->couples_columns()) drift_.emplace(problem, settings);
  if (is_stiff(problem, epsilon_) && variant.chunks == nullptr && Corrector::applies_to(problem))
    corrector_.emplace(problem, monitor);
  if (start.empty()) {
    const FirstStage first = first_stage(problem);
    epsilon_ = first.epsilon;
    if (first.is_sharp && corrector_) schedule_.engage_if_cheap(*corrector_);
    start = filled(problem.backend(), problem.support.count, 0);
  }
  anderson_.restart_from(std::move(start));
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
  if (getenv("TRACE")) fprintf(stderr, "%3d n %d eps %.3g ar %d res %.2e floor %.1e err %.1e obj %.10g +- %.1e\n", (int)sweeps_, (int)problem_.source.count, epsilon_, (int)precision_.arithmetic(), proof.residual, proof.floor(), proof.error, proof.objective, proof.objective_error);

  const bool is_best = keep_if_best(sweep, proof);
  std::optional<Correction> correction;
  Outcome outcome;
  if (best_.exists() && !is_scaling()) {
    if (judge_best()) {
      correction = correct(best_.point, best_proof_);
      hidden_.note({correction->gain, correction->answer_change});
      judge_best();
    }
    outcome = {.measured = &best_,
               .finality = drift_ && drift_->wants_more_sweeps() ? Finality::seeking_proof
                                                                 : Finality::final};
    if (best_.meets(settings_) && outcome.finality == Finality::final) return outcome;
  }
  if (!proof.is_finite() && !anderson_.has_extrapolated() &&
      precision_.arithmetic() == Arithmetic::f64) {
    outcome.dead_end = Status::diverged;
    return outcome;
  }
  const bool accepted = safeguard_.choose_start(
      anderson_, sweep, proof, epsilon_, schedule_.is_engaged() ? Gaps::corrected : is_stiff(problem_, epsilon_) ? Gaps::crossed_by_long_steps : Gaps::none);
  const bool due =
      corrector_ && schedule_.is_due(proof, wanted_residual(proof), is_scaling(), *corrector_);
  if (accepted && due && !correction) correction = correct(is_best ? best_.point : sweep.point, proof);
  if (accepted && correction) follow(std::move(*correction), sweep.centred_start());
  if (!is_scaling() || !proof.is_finite()) {
    review_progress(proof, outcome);
  } else if (proof.floor() > kStageRoundingShare * stage_residual(schedule_.is_engaged()) &&
             precision_.arithmetic() != Arithmetic::f64 && !precision_.is_capped()) {
    outcome.needs_precision = true;
  }
  if (is_scaling() && proof.is_finite() && safeguard_.sweeps() > 0 &&
      stage_is_over(proof.residual, safeguard_.sweeps(), schedule_.is_engaged())) {
    if (!(accepted && correction)) anderson_.drop_extrapolation();
    set_epsilon(next_epsilon(problem_, epsilon_, schedule_.is_engaged()));
  }
  return outcome;
}

Correction SinkhornIteration::correct(const DualPoint& point, const Certificate& proof) {
  // What is left over must not show in the residual, nor in the objective if it crossed a gap.
  constexpr double kShareLeft = 0.01;
  constexpr double kLeastMismatch = 1e-14;
  const double cost_of_mass = proof.guessed_objective_error / std::sqrt(proof.residual + proof.floor());
  const double largest = largest_cost(problem_);
  const double allowed =
      std::min(kShareLeft * problem_.epsilon, settings_.objective.allowed(proof.objective));
  const double mismatch = kShareLeft * std::min(std::sqrt(std::min(proof.residual, settings_.tolerance)),
                              allowed / (std::isfinite(largest) ? largest : 100 * cost_of_mass));
  Correction done = corrector_->correct(point, passes().settings(), std::max(mismatch, kLeastMismatch));
  schedule_.note(done, epsilon_ * proof.residual, is_scaling());
  return done;
}

void SinkhornIteration::follow(Correction correction, const Vec& start) {
  const Marginal& marginal = *problem_.marginal;
  const double damping = std::min(1.0, marginal.eta_at(problem_, epsilon_) / epsilon_);
  if (damping < 1 && !correction.is_whole && !marginal.holds_ratios()) {
    const Vec part = marginal.part_that_moves_nu(combine({{1, correction.psi}, {-1, start}}));
    correction.psi = combine({{1, correction.psi}, {damping - 1, part}});
  }
  if (correction.travel > KNOB(DROP,0.5)) anderson_.restart_from(std::move(correction.psi)); else
  anderson_.divert(std::move(correction.psi));
  long_corrections_ = correction.travel > 10 && !is_scaling() ? long_corrections_ + 1 : 0;
  if (long_corrections_ == 2 && getenv("REHEAT")) {
    set_epsilon(epsilon_ * correction.travel);
    long_corrections_ = 0;
  }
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
  schedule_.forget();
}

bool SinkhornIteration::keep_if_best(Sweep& sweep, const Certificate& proof) {
  const bool first = sweeps_++ == 0;
  if (is_scaling()) return false;
  if (first) start_error_ = proof.start_error;
  if (!(drift_ ? drift_->record(proof, precision_.arithmetic() == Arithmetic::f64)
               : proof.is_finite() && proof.error < best_proof_.error)) {
    return false;
  }
  // What a check found wrong with the last may have been mended.
  if (!best_.meets(settings_)) hidden_.forget();
  hidden_.record(proof);
  best_proof_ = proof;
  best_ = {.point = std::move(sweep.point),
           .objective = proof.objective,
           .gradient_norm = proof.gradient_norm,
           .swept = true};
  return true;
}

bool SinkhornIteration::may_estimate() const {
  const bool spent = precision_.arithmetic() == Arithmetic::f64 &&
                     (best_proof_.residual <= best_proof_.floor() || precision_.is_checking());
  return corrector_ && (settings_.may_estimate || spent || std::isinf(best_proof_.objective_error));
}

bool SinkhornIteration::judge_best() {
  best_.error = best_proof_.error;
  best_.certified = true;
  if (drift_) drift_->judge(best_);
  const bool estimates_answer = !best_.certified;
  if (estimates_answer) best_.error = std::max(best_.error, hidden_.of_answer());

  best_.objective_error = best_proof_.objective_error;
  if (std::isinf(best_.objective_error)) {
    best_.objective_error = best_proof_.guessed_objective_error;
    best_.certified = false;
  }
  const bool needs_estimate = best_.objective_error > settings_.objective.allowed(best_.objective);
  const bool estimates_objective =
      corrector_ && (estimates_answer || (needs_estimate && may_estimate())) &&
      best_.error <= settings_.tolerance &&
      hidden_.of_objective() <= settings_.objective.allowed(best_.objective) &&
      hidden_.of_objective() < best_.objective_error;
  if (!hidden_.is_known()) {
    return estimates_objective || (corrector_ && estimates_answer && best_.meets(settings_));
  }
  if (estimates_objective) {
    best_.objective_error = hidden_.of_objective();
    best_.certified = false;
  }
  return false;
}

/// The proof of the objective is of first order in the residual's root, unless a prior gives one
/// of second order.
double SinkhornIteration::wanted_residual(const Certificate& proof) const {
  constexpr double kResidualsInEstimate = 50;
  if (is_scaling()) return stage_residual(schedule_.is_engaged());
  const double allowed = settings_.objective.allowed(proof.objective);
  const double by_repair =
      std::pow((std::sqrt(proof.residual) + proof.allowance) * allowed / proof.objective_error, 2);
  double wanted = allowed / problem_.marginal->stiffness(problem_);
  if (corrector_ && (settings_.may_estimate || std::isinf(proof.objective_error)))
    wanted = allowed / (kResidualsInEstimate * epsilon_);
  return std::isinf(allowed) ? settings_.tolerance
                             : std::min(settings_.tolerance, std::max(wanted, by_repair));
}

/// An arithmetic serves until only a wider one could prove the tolerance, or make progress.
void SinkhornIteration::review_progress(const Certificate& proof, Outcome& outcome) {
  const double tolerance = wanted_residual(proof);
  const bool objective_is_lost =
      proof.objective_rounding > kMostRoundingShare * settings_.objective.allowed(proof.objective);
  const Index idle = safeguard_.idle_sweeps();
  const bool at_rounding = safeguard_.lowest_residual() < proof.floor();
  if (precision_.arithmetic() == Arithmetic::f64) {
    const bool stuck =
        idle > (at_rounding ? kIdleSweepsAtRounding : std::max(kIdleSweepsToGiveUp, sweeps_ / 2));
    const bool unprovable =
        (proof.floor() > settings_.tolerance || proof.objective_rounding > settings_.objective.allowed(proof.objective)) && proof.residual < kSpentResidual * proof.floor();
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
      (proof.floor() > kMostRoundingShare * tolerance || objective_is_lost) &&
      (next_residual <= tolerance || (at_rounding && schedule_.is_engaged() && !capped));
  outcome.needs_precision = stuck || needs_proof;
  if (stuck) anderson_.restart();
  if (outcome.needs_precision) safeguard_.forget();
}

Limits SinkhornIteration::limits(const Stop& stop) const {
  return stop.max_iterations ? Limits{.iterations = *stop.max_iterations}
                             : Limits{.steps = kDefaultMostSweeps};
}

Fit SinkhornIteration::conclude(Status status) {
  // An estimate that has not been checked may miss a gap, and the proof is all that is known.
  if (corrector_ && drift_ && !hidden_.is_known() && best_.exists()) best_.error = best_proof_.error;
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
