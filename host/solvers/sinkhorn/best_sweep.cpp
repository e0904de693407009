#include "host/solvers/sinkhorn/best_sweep.hpp"

#include <algorithm>
#include <cmath>

namespace sower {

BestSweep::BestSweep(const Problem& problem, const SolverSettings& settings, bool can_check)
    : problem_(problem), settings_(settings), can_check_(can_check), hidden_(problem.epsilon) {
  if (problem.marginal->couples_columns()) drift_.emplace(problem, settings);
}

void BestSweep::measure(const Sweep& sweep) {
  if (drift_) drift_->measure(sweep.components);
}

/// Once a tiny mass has crossed a gap, the larger potentials can round by more than it.
bool BestSweep::is_better(const Certificate& proof) const {
  const double rise = proof.objective - proof_.objective;
  const bool has_crossed = proof.error <= settings_.tolerance &&
                           rise > proof.objective_rounding + proof_.objective_rounding;
  return proof.is_finite() && (proof.error < proof_.error || has_crossed);
}

bool BestSweep::offer(Sweep& sweep, const Certificate& proof, const PrecisionLadder& precision) {
  const bool in_doubles = precision.arithmetic() == Arithmetic::f64;
  const bool is_best = drift_ ? drift_->record(proof, in_doubles) : is_better(proof);
  if (is_best) {
    // What a check found wrong may have been mended since.
    if (!fit_.meets(settings_)) hidden_.forget();
    hidden_.record(proof);
    is_spent_ = in_doubles && (proof.residual <= proof.floor() || precision.is_checking());
    proof_ = proof;
    fit_ = {.point = std::move(sweep.point),
            .objective = proof.objective,
            .gradient_norm = proof.gradient_norm,
            .swept = true};
  }
  if (!fit_.exists()) return false;
  // Mass that has no plan keeps the residual from falling, as rounding does.
  constexpr double kLeastFallBesideSpareMass = 0.9;
  const double spare = std::pow(2 * problem_.spare_mass(), 2);
  is_spent_ |=
      proof_.residual <= spare && proof.residual > kLeastFallBesideSpareMass * last_residual_;
  last_residual_ = proof.residual;
  unchecked_ = {.error = proof_.error, .certified = true};
  if (drift_) drift_->judge(unchecked_);
  judge();
  return is_best;
}

void BestSweep::note_check(const HiddenError::Found& found) {
  hidden_.note(found);
  judge();
}

bool BestSweep::may_estimate(const Certificate& proof) const {
  return can_check_ && (settings_.may_estimate || std::isinf(proof.objective_error));
}

void BestSweep::judge() {
  const bool proves_answer = unchecked_.certified;
  const bool proves_objective = std::isfinite(proof_.objective_error);
  fit_.error = proves_answer ? unchecked_.error : std::max(unchecked_.error, hidden_.of_answer());
  fit_.objective_error = proves_objective ? proof_.objective_error : proof_.guessed_objective_error;
  fit_.certified = proves_answer && proves_objective;

  const double allowed = settings_.objective.allowed(fit_.objective);
  const bool lacks_proof = fit_.objective_error > allowed && (may_estimate(proof_) || is_spent_);
  const bool estimates = can_check_ && (!proves_answer || lacks_proof);
  awaits_check_ = estimates && !hidden_.is_known() && fit_.error <= settings_.tolerance &&
                  std::min(fit_.objective_error, hidden_.of_objective()) <= allowed;
  if (estimates && hidden_.is_known() && hidden_.of_objective() < fit_.objective_error) {
    fit_.objective_error = hidden_.of_objective();
    fit_.certified = false;
  }
}

Outcome BestSweep::outcome() const {
  return {.measured = fit_.exists() ? &fit_ : nullptr,
          .finality =
              drift_ && drift_->wants_more_sweeps() ? Finality::seeking_proof : Finality::final};
}

Fit BestSweep::take() {
  // An estimate that was never checked may miss a gap, so the bound is all that is known.
  if (can_check_ && !hidden_.is_known()) fit_.error = proof_.error;
  return std::move(fit_);
}

/// The objective's proof falls like the root of the residual, or like the residual itself where a
/// prior helps. So does its estimate.
double BestSweep::wanted_residual(const Certificate& proof) const {
  constexpr double kResidualsInEstimate = 50;
  const double allowed = settings_.objective.allowed(proof.objective);
  if (std::isinf(allowed) || !proof.is_finite()) return settings_.tolerance;
  const double root = std::sqrt(proof.residual) + proof.allowance;
  const double wanted =
      std::max({std::pow(root * allowed / proof.objective_error, 2),
                allowed / problem_.marginal->stiffness(problem_),
                may_estimate(proof) ? allowed / (kResidualsInEstimate * problem_.epsilon) : 0});
  return std::min(settings_.tolerance, wanted);
}

}  // namespace sower
