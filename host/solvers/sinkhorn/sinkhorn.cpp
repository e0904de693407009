#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"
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
/// Nor may short cuts take more than this, down to the finest that doubles could tell.
constexpr double kMostSlackShare = 0.05;
constexpr double kFinestResolution = 1e-20;
/// A residual this far below the rounding has nothing more to give.
constexpr double kSpentResidual = 0.01;
/// A correction that moves the potentials by more epsilons than this outdates Anderson's history.
constexpr double kLongestTravelWithHistory = 2;
/// A stage that takes this many has gaps, and cannot wait for the rounds.
constexpr Index kSweepsOfSlowStage = 4;

/// A start that leaves this much is no better than none.
constexpr double kResidualOfPoorStart = 0.5;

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

std::optional<Corrector> corrector_for(const Problem& problem, const ChunkedSource* chunks,
                                       Monitor& monitor) {
  if (!is_stiff(problem, problem.epsilon) || chunks != nullptr || !Corrector::applies_to(problem))
    return std::nullopt;
  return Corrector(problem, monitor);
}

}  // namespace

SinkhornIteration::SinkhornIteration(const Problem& problem, const SolverSettings& settings,
                                     Vec start, Monitor& monitor, const SweepVariant& variant)
    : Iteration({problem, settings.precision}),
      scratch_(problem.backend()),
      problem_(problem),
      settings_(settings),
      monitor_(monitor),
      variant_(variant),
      epsilon_(problem.epsilon),
      resolution_(settings.tolerance),
      memory_{settings.memory_budget},
      wanted_residual_(settings.tolerance),
      anderson_({}, problem.support_ranks),
      corrector_(corrector_for(problem, variant.chunks, monitor)),
      best_(problem, settings, corrector_.has_value()) {
  if (settings.may_skip && variant.chunks == nullptr && SparseRounds::applies_to(problem))
    rounds_.emplace(problem, memory_, monitor);
  settings_.tries_start &= !start.empty();
  const FirstStage first =
      settings_.tries_start ? FirstStage{problem.epsilon} : first_stage(problem);
  is_sharp_ = first.is_sharp;
  if (start.empty()) {
    epsilon_ = first.epsilon;
    start = filled(problem.backend(), problem.support.count, 0);
  } else {
    epsilon_ = std::min(first.epsilon, stage_for_start(problem, variant.start_error));
  }
  anderson_.restart_from(std::move(start));
  reserve_history(problem);
}

/// Unless the rounds will take over, a sharp problem's sweeps are corrected from the first.
void SinkhornIteration::prepare_for_sharpness() {
  if (!std::exchange(is_sharp_, false) || !corrector_) return;
  if (rounds_ && is_scaling()) {
    PassSettings last = pass_settings();
    last.epsilon = problem_.epsilon;
    if (rounds_->look_at(anderson_.iterate(), {last, stage_residual(false), false, 0},
                         passes().expected_seconds())) {
      defers_corrections_ = true;
      return;
    }
  }
  schedule_.engage_if_cheap(*corrector_);
}

Outcome SinkhornIteration::step(const Budget& budget) {
  // A result must be of the problem itself.
  if (is_scaling() && (budget.iterations_left() == 1 || precision_.is_checking()))
    set_epsilon(problem_.epsilon);
  prepare_for_sharpness();
  if (budget.iterations_left() == 1 || precision_.is_checking()) {
    leave_rounds();
  } else if (rounds_ && !solve_sparsely()) {
    if (variant_.counts_iterations) monitor_.count_iterations(1);
    return {};
  }
  Sweep sweep(problem_, passes(), anderson_.iterate());
  anderson_.measure(sweep.residuals, sweep.relevance);
  if (!is_scaling()) best_.measure(sweep);
  const Certificate proof = sweep.certificate();
  if (variant_.counts_iterations) monitor_.count_iterations(1);
  if (sweeps_++ == 0 && !is_scaling()) start_error_ = proof.start_error;

  const bool is_best = !is_scaling() && best_.offer(sweep, proof, precision_);
  std::optional<Correction> correction;
  if (best_.awaits_check()) {
    correction = correct(best().point, best_.proof());
    best_.note_check({correction->gain, correction->answer_change});
  }
  Outcome outcome = is_scaling() ? Outcome() : best_.outcome();
  if (best().meets(settings_) && outcome.finality == Finality::final) return outcome;
  if (!proof.is_finite() && !anderson_.has_extrapolated() &&
      precision_.arithmetic() == Arithmetic::f64) {
    outcome.dead_end = Status::diverged;
    return outcome;
  }
  if (std::exchange(settings_.tries_start, false) && leaves_poor_start(proof)) return outcome;

  const bool accepted = choose_start(sweep, proof);
  const double wanted =
      is_scaling() ? stage_residual(schedule_.is_engaged()) : best_.wanted_residual(proof);
  if (!is_scaling()) {
    wanted_residual_ = wanted;
    review_resolution(proof);
  }
  if (memory_.kept) {
    if (correction) follow(std::move(*correction), sweep);
    review_rounds(proof);
    return outcome;
  }
  const bool due = corrector_ && schedule_.is_due(proof, wanted, is_scaling(), *corrector_);
  if (accepted && due && !correction)
    correction = correct(is_best ? best().point : sweep.point, proof);
  if (correction) follow(std::move(*correction), sweep);
  if (is_scaling() && proof.is_finite()) {
    review_stage(proof, correction.has_value(), outcome);
  } else {
    review_progress(proof, outcome);
  }
  return outcome;
}

bool SinkhornIteration::leaves_poor_start(const Certificate& proof) {
  const FirstStage first = first_stage(problem_);
  is_sharp_ = first.is_sharp;
  if (proof.residual <= kResidualOfPoorStart || first.epsilon == epsilon_ || memory_.kept)
    return false;
  set_epsilon(first.epsilon);
  return true;
}

bool SinkhornIteration::choose_start(Sweep& sweep, const Certificate& proof) {
  Gaps gaps = is_stiff(problem_, epsilon_) ? Gaps::crossed_by_long_steps : Gaps::none;
  if (schedule_.is_engaged()) gaps = Gaps::corrected;
  return safeguard_.choose_start(anderson_, sweep, proof, epsilon_, gaps);
}

/// The mass that it leaves unmatched must show neither in the residual nor, if it had to cross the
/// whole cloud, in the objective.
Correction SinkhornIteration::correct(const DualPoint& point, const Certificate& proof) {
  constexpr double kShareLeft = 0.01;
  constexpr double kLeastMismatch = 1e-14;
  const double allowed =
      std::min(kShareLeft * problem_.epsilon, settings_.objective.allowed(proof.objective));
  const double mismatch =
      kShareLeft * std::min(std::sqrt(std::min(proof.residual, settings_.tolerance)),
                            allowed / largest_cost(problem_));
  Correction done = corrector_.value().correct(
      point, passes().settings(), std::max({mismatch, kLeastMismatch, 2 * problem_.spare_mass()}));
  schedule_.note(done.gain / (epsilon_ * (proof.residual + DBL_MIN)), done.travel, is_scaling(),
                 *corrector_);
  return done;
}

void SinkhornIteration::follow(Correction correction, const Sweep& sweep) {
  // Within its cells a barycenter's nu overshoots, as it does in a plain sweep.
  const Marginal& marginal = *problem_.marginal;
  const double damping = std::min(1.0, marginal.eta_at(problem_, epsilon_) / epsilon_);
  if (damping < 1 && !corrector_->is_whole() && !marginal.holds_ratios()) {
    const Vec step = combine({{1, correction.psi}, {-1, sweep.centred_start()}});
    correction.psi =
        combine({{1, correction.psi}, {damping - 1, marginal.part_that_moves_nu(step)}});
  }
  if (correction.travel > kLongestTravelWithHistory) {
    anderson_.restart_from(std::move(correction.psi));
  } else {
    anderson_.divert(std::move(correction.psi));
  }
  // The cells' scratch has displaced it.
  reserve_history(problem_);
}

void SinkhornIteration::review_stage(const Certificate& proof, bool corrected, Outcome& outcome) {
  if (safeguard_.sweeps() >= kSweepsOfSlowStage && std::exchange(defers_corrections_, false)) {
    schedule_.engage_if_cheap(corrector_.value());
    return;
  }
  const bool engaged = schedule_.is_engaged();
  outcome.needs_precision = proof.floor() > stage_residual(engaged) && !precision_.is_capped() &&
                            precision_.arithmetic() != Arithmetic::f64;
  if (!stage_is_over(proof.residual, safeguard_.sweeps(), engaged)) return;
  if (!corrected) anderson_.drop_extrapolation();
  set_epsilon(next_epsilon(problem_, epsilon_, engaged));
}

/// The objective may need more than the short cuts have left room for: a smaller residual for its
/// proof, or less slack, which moves it by that many epsilons.
void SinkhornIteration::review_resolution(const Certificate& proof) {
  if (!(kMostSlackShare * proof.residual < proof.floor())) return;
  double needed = proof.floor() > kMostSlackShare * wanted_residual_ ? wanted_residual_ : kInfinity;
  const double moved = std::min(proof.objective_rounding, epsilon_ * pass_settings().slack);
  const double room = kMostSlackShare * settings_.objective.allowed(proof.objective);
  if (moved > room) needed = std::min(needed, resolution_ * std::pow(room / moved, 2));
  resolution_ = std::min(resolution_, std::max(kFinestResolution, needed / 4));
}

/// A stage is only a start, so its short cuts may be as coarse as its residual.
PassSettings SinkhornIteration::pass_settings() {
  const double resolution =
      is_scaling() ? std::max(resolution_, stage_residual(false)) : resolution_;
  return {.epsilon = epsilon_,
          .arithmetic = precision_.arithmetic(),
          .slack = slack_in(precision_.arithmetic(), problem_, resolution),
          .may_skip = settings_.may_skip,
          .chunks = variant_.chunks,
          .may_widen = !precision_.is_capped(),
          .memory = &memory_};
}

const Passes& SinkhornIteration::passes() {
  const PassSettings wanted = pass_settings();
  if (!passes_ || passes_->settings().epsilon != wanted.epsilon ||
      passes_->settings().arithmetic != wanted.arithmetic ||
      passes_->settings().slack != wanted.slack) {
    const bool is_regridded = passes_ && passes_->settings().epsilon != wanted.epsilon;
    passes_.emplace(problem_, wanted, monitor_);
    // The nodes of another epsilon are of another size. A GPU would rather keep what it has.
    if (is_regridded && !problem_.backend().capabilities().gpu)
      problem_.backend().free_kept_blocks();
  }
  return *passes_;
}

bool SinkhornIteration::solve_sparsely() {
  const PassSettings settings = pass_settings();
  const SparseRounds::Aim aim{settings, is_scaling() ? stage_residual(false) : wanted_residual_ / 4,
                              !is_scaling(), sweeps_};
  SparseRounds& rounds = rounds_.value();
  if (!memory_.kept) {
    if (!rounds.would_pay(anderson_.iterate(), aim, passes().expected_seconds())) return true;
    retreat_ = {iterate(), epsilon_};
  }
  Vec psi = iterate();
  const SparseRounds::Verdict verdict = rounds.run(psi, aim);
  if (verdict == SparseRounds::Verdict::abandoned) {
    leave_rounds();
    is_sharp_ = first_stage(problem_).is_sharp;
    set_epsilon(retreat_.epsilon);
    anderson_.restart_from(std::move(retreat_.psi));
    return false;
  }
  anderson_.restart_from(std::move(psi));
  safeguard_.forget();
  if (verdict == SparseRounds::Verdict::warmed) leave_rounds();
  if (!is_scaling()) return verdict != SparseRounds::Verdict::uncovered;
  if (verdict == SparseRounds::Verdict::covered) {
    set_epsilon(next_epsilon(problem_, epsilon_, true));
    retreat_ = {iterate(), epsilon_};
  }
  return false;
}

/// Rounds that no longer lower the residual have met rounding, or a gap. Sweeps know both.
void SinkhornIteration::review_rounds(const Certificate& proof) {
  if (!(proof.residual < retreat_.residual / 2)) leave_rounds();
  if (proof.residual < retreat_.residual) retreat_ = {iterate(), epsilon_, proof.residual};
}

void SinkhornIteration::leave_rounds() {
  rounds_.reset();
  if (!memory_.kept) return;
  memory_.kept.reset();
  problem_.backend().free_kept_blocks();
}

void SinkhornIteration::set_epsilon(double epsilon) {
  epsilon_ = epsilon;
  anderson_.restart();
  safeguard_.forget();
  schedule_.forget();
}

/// An arithmetic serves until only a wider one could prove the tolerance, or make progress.
void SinkhornIteration::review_progress(const Certificate& proof, Outcome& outcome) {
  const double tolerance = best_.wanted_residual(proof);
  const double objective_share =
      proof.objective_rounding / settings_.objective.allowed(proof.objective);
  const Index idle = safeguard_.idle_sweeps();
  const bool at_rounding = safeguard_.lowest_residual() < proof.floor();
  if (precision_.arithmetic() == Arithmetic::f64) {
    const bool stuck =
        idle > (at_rounding ? kIdleSweepsAtRounding : std::max(kIdleSweepsToGiveUp, sweeps_ / 2));
    const bool unprovable = (proof.floor() > settings_.tolerance || objective_share > 1) &&
                            proof.residual < kSpentResidual * proof.floor();
    const bool has_less_slack_next = pass_settings().slack < passes_.value().settings().slack;
    outcome.needs_precision = !has_less_slack_next && (stuck || unprovable);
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
      (proof.floor() > kMostRoundingShare * tolerance || objective_share > kMostRoundingShare) &&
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
  Fit fit = best().exists() ? take_best()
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
                      const SweepVariant& variant) {
  SinkhornIteration iteration(problem, solve.settings, std::move(start), solve.monitor, variant);
  return drive(iteration, solve);
}

}  // namespace sower
