#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include "host/accuracy/probes.hpp"
#include "host/problem/cost_scale.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Below this, a sweep's time is not in its passes, so floats would save nothing.
constexpr Index kFewestPairsForFloats = Index{1} << 14;
constexpr Index kDefaultMostSweeps = 100000;

// Epsilon-scaling. Sweeps contract by 1 - epsilon / eta, so it only pays when eta is far larger,
// or where a mixing holds part of nu fixed.
constexpr double kSharpnessToScale = 50;
constexpr double kScalingStep = 0.5;
constexpr double kStageResidual = 1e-3;
constexpr Index kMostStageSweeps = 30;

constexpr Index kIdleSweepsToLeap = 4;
constexpr double kLeastLeap = 4;

double first_epsilon(const Problem& problem) {
  const double stiffness = problem.mixing ? kInfinity : problem.eta;
  if (stiffness < kSharpnessToScale * problem.epsilon) return problem.epsilon;
  const double spread = cost_spread(problem, 32, 0);
  if (spread < 4 * kSharpnessToScale * problem.epsilon) return problem.epsilon;
  return std::min(stiffness / 4, spread / 16);
}

}  // namespace

Arithmetic first_arithmetic(const Problem& problem, Precision precision) {
  const bool small = precision == Precision::automatic && problem.pairs() < kFewestPairsForFloats;
  if (precision == Precision::f64 || small || !fits_floats(problem)) return Arithmetic::f64;
  const bool tensor = precision == Precision::tf32 &&
                      problem.backend().capabilities().tensor_cores &&
                      problem.cost.kind == CostKind::squared && problem.cost.dimension >= 16;
  return tensor ? Arithmetic::tf32 : Arithmetic::f32;
}

Precision precision_of(Arithmetic arithmetic) {
  if (arithmetic == Arithmetic::tf32) return Precision::tf32;
  return arithmetic == Arithmetic::f32 ? Precision::f32 : Precision::f64;
}

SinkhornIteration::SinkhornIteration(const Problem& problem, const SolverSettings& settings,
                                     Vec start, Monitor& monitor)
    : problem_(problem),
      settings_(settings),
      monitor_(monitor),
      pass_{start.empty() ? first_epsilon(problem) : problem.epsilon,
            first_arithmetic(problem, settings.precision), slack_for(problem, settings.tolerance),
            settings.may_skip},
      iterate_(start.empty() ? filled(problem.backend(), problem.support.count, 0)
                             : std::move(start)) {
  if (problem.mixing) mixed_error_.emplace(problem, settings);
  best_.precision = precision_of(pass_.arithmetic);
}

std::optional<Status> SinkhornIteration::advance() {
  Sweep sweep = sweep_from(problem_, iterate_, pass_, monitor_);
  ++sweeps_at_setting_;
  if (sweeps_++ == 0 && pass_.epsilon == problem_.epsilon) start_error_ = sweep.start_error;
  const bool gained = sweep.residual < 0.99 * lowest_residual_;
  sweeps_since_gain_ = gained ? 0 : sweeps_since_gain_ + 1;
  if (gained) lowest_residual_ = sweep.residual;

  if (pass_.epsilon == problem_.epsilon) {
    keep_if_best(sweep);
    const bool pursuing = mixed_error_ && mixed_error_->wants_more_sweeps();
    if (best_.error <= settings_.tolerance && !pursuing) return Status::converged;
  }
  if (!sweep.is_finite() && !anderson_.extrapolated() && !leaping_ &&
      pass_.arithmetic == Arithmetic::f64) {
    return Status::diverged;
  }
  choose_next(sweep);
  if (pass_.epsilon > problem_.epsilon && sweep.is_finite()) {
    if (sweep.residual <= kStageResidual || sweeps_at_setting_ >= kMostStageSweeps) {
      iterate_ = anderson_.retreat();
      set_epsilon(pass_.epsilon * kScalingStep);
    }
    return std::nullopt;
  }
  return review_arithmetic(sweep);
}

void SinkhornIteration::skip_scaling() {
  if (pass_.epsilon > problem_.epsilon) set_epsilon(problem_.epsilon);
}

void SinkhornIteration::persist(Archive& archive) {
  archive.on_support("psi", iterate_);
  archive.number("sinkhorn.epsilon", pass_.epsilon);
  pass_.epsilon = std::max(pass_.epsilon, problem_.epsilon);
}

/// The safeguard: an extrapolation stands if it raised the merit or lowered the residual.
/// Otherwise the plain step, which always makes progress, is taken from the sweep before.
void SinkhornIteration::choose_next(Sweep& sweep) {
  const bool worse = !sweep.is_finite() || (sweep.merit < accepted_merit_ - sweep.merit_noise &&
                                            sweep.residual > accepted_residual_);
  const bool leapt = std::exchange(leaping_, false);
  if (leapt) leap_ = worse ? std::max(kLeastLeap, leap_ / 8) : 4 * leap_;
  if (worse && (leapt || anderson_.extrapolated())) {
    iterate_ = anderson_.retreat();
    return;
  }
  if (!sweep.is_finite()) return;
  rate_ = std::isfinite(accepted_residual_) ? sweep.residual / accepted_residual_ : 1;
  accepted_merit_ = sweep.merit;
  accepted_residual_ = sweep.residual;

  Vec residual = combine({{1 / pass_.epsilon, sweep.point.psi}, {-1 / pass_.epsilon, sweep.start}});
  replace_non_finite(residual, 0);
  Vec image = plain_step(sweep, residual);
  // While mass waits to cross a gap, the potentials drift and the residual stays as it is, which
  // leaves Anderson nothing to fit. Ever longer leaps along the step cross it.
  leaping_ = sweeps_since_gain_ >= kIdleSweepsToLeap && std::abs(rate_ - 1) < 0.01 &&
             sweep.residual > sweep.allowance * sweep.allowance &&
             (problem_.mixing || problem_.eta > kSharpnessToScale * pass_.epsilon);
  const Vec step = leaping_ ? residual.clone() : Vec();
  iterate_ = anderson_.extrapolate(std::move(image), std::move(residual), sweep.relevance,
                                   problem_.layer_ranks());
  if (leaping_) iterate_ = combine({{1, anderson_.retreat()}, {leap_ * pass_.epsilon, step}});
}

/// For eta < epsilon the full step overshoots in nu, so the part of it that moves nu is damped.
Vec SinkhornIteration::plain_step(const Sweep& sweep, const Vec& residual) const {
  const double damping = std::min(1.0, sweep.eta / pass_.epsilon);
  const Mixing* mixing = problem_.mixing.get();
  if (damping == 1 || mixing == nullptr || !mixing->is_disjoint()) {
    return combine({{damping, sweep.point.psi}, {1 - damping, sweep.start}});
  }
  return combine({{1, sweep.point.psi},
                  {(damping - 1) * pass_.epsilon, mixing->lift(mixing->collect(residual))}});
}

void SinkhornIteration::set_epsilon(double epsilon) {
  pass_.epsilon = epsilon < 1.2 * problem_.epsilon ? problem_.epsilon : epsilon;
  anderson_.clear();
  forget_history();
}

void SinkhornIteration::forget_history() {
  accepted_merit_ = -kInfinity;
  accepted_residual_ = lowest_residual_ = kInfinity;
  sweeps_at_setting_ = sweeps_since_gain_ = 0;
  leaping_ = false;
}

void SinkhornIteration::keep_if_best(const Sweep& sweep) {
  if (mixed_error_ ? mixed_error_->record(sweep, pass_.arithmetic == Arithmetic::f64)
                   : sweep.is_finite() && sweep.error < best_.error) {
    best_.point = sweep.point.clone();
    best_.objective = sweep.objective;
    best_.error = sweep.error;
    best_.gradient_norm = sweep.gradient_norm;
    best_.certified = best_.swept = true;
  }
  if (mixed_error_) mixed_error_->judge(best_);
}

/// Narrow arithmetic serves until only a wider one could prove the tolerance, or make progress.
/// A caller who asked for floats gets one sweep in doubles, as the check.
std::optional<Status> SinkhornIteration::review_arithmetic(const Sweep& sweep) {
  const double tolerance = settings_.tolerance;
  const double floor = sweep.allowance * sweep.allowance;
  const bool within_rounding = lowest_residual_ < floor;
  const bool floats_only =
      settings_.precision == Precision::f32 || settings_.precision == Precision::tf32;
  if (pass_.arithmetic == Arithmetic::f64) {
    const bool was_check = floats_only && best_.precision != Precision::f64;
    const bool stuck = sweeps_since_gain_ > std::max<Index>(within_rounding ? 20 : 2000,
                                                            within_rounding ? 0 : sweeps_ / 2);
    const bool unprovable = floor > tolerance && sweep.residual < floor / 100;
    return was_check || stuck || unprovable ? std::optional(Status::stalled) : std::nullopt;
  }

  const bool noise_bound = within_rounding && sweeps_since_gain_ >= (floats_only ? 20 : 3);
  const bool stuck = !sweep.is_finite() || noise_bound || sweeps_since_gain_ > 2000;
  // Widen for the sweep that is expected to finish, rather than repeat it.
  const double expected =
      floats_only ? 2 * sweep.residual : sweep.residual * std::min(1.0, 2 * rate_);
  const bool needs_proof = floor > tolerance / 4 && expected <= tolerance;
  if (!stuck && !needs_proof) return std::nullopt;
  pass_.arithmetic = pass_.arithmetic == Arithmetic::tf32 ? Arithmetic::f32 : Arithmetic::f64;
  if (!floats_only || pass_.arithmetic == Arithmetic::f32) {
    best_.precision = precision_of(pass_.arithmetic);
  }
  if (floats_only) skip_scaling();
  if (stuck) anderson_.clear();
  forget_history();
  return std::nullopt;
}

Fit solve_by_sinkhorn(const Problem& problem, const SolverSettings& settings, Vec start,
                      Monitor& monitor) {
  SinkhornIteration iteration(problem, settings, std::move(start), monitor);
  Index left = monitor.stop().max_iterations ? monitor.iterations_left() : kDefaultMostSweeps;
  const auto state = [&iteration](Archive& archive) { iteration.persist(archive); };
  monitor.checkpoints().load(state);
  std::optional<Status> status;
  try {
    for (; !status && left > 0; --left) {
      if (left == 1) iteration.skip_scaling();
      status = iteration.advance();
      monitor.count_iterations(1);
      const Fit& best = iteration.best();
      if (best.exists()) monitor.report(best);
      monitor.checkpoints().save_if_due(state);
    }
  } catch (const Interrupted& interruption) {
    status = interruption.status;
  }
  monitor.checkpoints().save(state);
  const bool iteration_met = iteration.best().error <= settings.tolerance;
  Fit fit = iteration.best().exists() ? iteration.take_best()
                                      : salvage(problem, settings, iteration.iterate(), monitor);
  // Only the pursuit of a proof can end like this with the tolerance met.
  const bool met = iteration_met && status != Status::cancelled;
  fit.status = met ? Status::converged : status.value_or(Status::max_iterations);
  return fit;
}

}  // namespace sower
