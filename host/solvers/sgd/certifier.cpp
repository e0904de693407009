#include "host/solvers/sgd/certifier.hpp"

#include <algorithm>

namespace sower {
namespace {

/// With the reference this much closer than the tolerance, a bound is within 1.2 times the truth.
constexpr double kReferenceShare = 0.005;
/// With coupled columns, the first sweeps have a bound so loose that it would only hide the
/// solver's estimate. It is taken once the reference's own error is at most this share of it.
constexpr double kCoupledReferenceShare = 1.0 / 8;

}  // namespace

void Certifier::certify(Fit& fit, Index most_sweeps) {
  const auto accept = [&fit](double error, const Fit& swept) {
    if (!std::isfinite(error)) return;
    fit.error = error;
    fit.objective = swept.objective;
    fit.objective_error = swept.objective_error;
    fit.certified = swept.certified;
  };
  const double tolerance = settings_.tolerance;
  if (problem_.marginal->judges_plan()) {
    // The error is a property of the plan itself, so one sweep measures it.
    const Passes passes(
        problem_,
        {problem_.epsilon, Arithmetic::f64, problem_.marginal->slack_for(problem_, tolerance)},
        monitor_);
    Sweep sweep(problem_, passes, Iterate::of(fit.point.psi.data()));
    const Certificate proof = sweep.certificate();
    if (proof.is_finite()) {
      fit.point = {std::move(sweep.point.a), sweep.centred_start()};
      fit.gradient_norm = proof.gradient_norm;
    }
    const bool proven = std::isfinite(proof.objective_error);
    accept(proof.start_error,
           {.objective = proof.objective,
            .certified = proven,
            .objective_error = proven ? proof.objective_error : proof.guessed_objective_error});
    return;
  }

  // One sweep's own bound on a start is up to (eta / epsilon)^2 too large, hence the reference.
  double bound = kInfinity;
  const bool first = reference_start_.empty();
  if (first) reference_start_ = fit.point.psi.clone();
  if (!reference_) rebuild_reference();
  if (first) bound = reference_->start_error();
  const Vec log_nu = log_answer(problem_, fit.point.psi);
  while (true) {
    bound = std::min(bound, bound_through_reference(log_nu));
    const Fit& reference = reference_->best();
    const bool settled = (bound <= tolerance && (reference.certified || !settings_.certify)) ||
                         (bound > tolerance && reference.error < kReferenceShare * bound);
    if (settled || reference_done_ || sweeps_ >= most_sweeps) break;
    reference_done_ = driver_->advance().has_value();
    ++sweeps_;
  }
  const Fit& reference = reference_->best();
  if (problem_.marginal->couples_columns() && bound > tolerance &&
      reference.error > kCoupledReferenceShare * bound)
    return;
  accept(bound, reference);
}

void Certifier::rebuild_reference() {
  const SolverSettings closer{.tolerance = kReferenceShare * settings_.tolerance,
                              .certify = settings_.certify};
  reference_.emplace(problem_, closer, reference_start_.clone(), monitor_,
                     SweepVariant{.counts_iterations = false});
  driver_.emplace(*reference_, closer.tolerance, monitor_);
  sweeps_ = std::max<Index>(sweeps_, 1);
  for (Index sweep = 0; sweep < sweeps_ && !reference_done_; ++sweep) {
    reference_done_ = driver_->advance().has_value();
  }
}

void Certifier::persist(Archive& archive) {
  archive.on_support("sgd.reference.psi", reference_start_);
  archive.number("sgd.reference.sweeps", sweeps_);
}

/// With r the reference and B >= KL(nu* | r), the Donsker-Varadhan inequality gives, for any
/// l > 0, KL(nu* | nu) <= B + (B + log sum_j r_j (r_j / nu_j)^l) / l.
double Certifier::bound_through_reference(const Vec& log_nu) const {
  const Fit& reference = reference_->best();
  if (!reference.exists()) return kInfinity;
  const Vec log_r = log_answer(problem_, reference.point.psi);
  const double known = reference.error;
  const double apart = divergence(log_r, log_nu);
  // The moment's rounding is added to keep the bound true, and a smaller l would magnify it.
  constexpr double kLeastPower = 1e-4;
  constexpr double kRounding = 1e-14;
  // The best l for small errors is too large for ratios with a long tail.
  constexpr double kShareForLongTails = 1.0 / 8;
  const double best = std::clamp(std::sqrt(known / std::max(apart, DBL_MIN)), kLeastPower, 1.0);
  std::vector<std::pair<double, QueuedLogSumExp>> moments;
  for (const double l : {best, kShareForLongTails * best})
    moments.emplace_back(l, QueuedLogSumExp(combine({{1 + l, log_r}, {-l, log_nu}})));
  double bound = kInfinity;
  for (const auto& [l, moment] : moments)
    bound = std::min(bound, known + (known + std::max(moment.value(), 0.0) + kRounding) / l);
  return bound;
}

}  // namespace sower
