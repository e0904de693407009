#include "host/solvers/sgd/sgd_judge.hpp"

#include "host/accuracy/sketch.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Above this error a result is compared with the prior.
constexpr double kDoubtfulError = 0.05;
/// The residuals hold both sides' noise, and the drift that of two moments. Each is twice the error
/// of nu or more.
constexpr double kShareOfNoise = 0.75;
/// Of the way that travelling mass has just come: once at the slowest rate, and as much for safety.
constexpr double kWayStillToGo = 2;
/// A check is lost if its residual is above 1, and this many times the start's.
constexpr double kLostFactor = 4;
constexpr Index kEveryPair = Index{1} << 60;

}  // namespace

Assessment SgdJudge::assess(const SgdProbing& with, DualPoint point, Index pairs_seen,
                            bool exactly) const {
  const auto [seen, exact] = probe_sgd(with, point, kept_.point, exactly ? kEveryPair : pairs_seen);
  const double error = estimate_error(seen, point, pairs_seen);
  return {{.point = std::move(point),
           .objective = seen.objective,
           .error = error,
           .gradient_norm = seen.gradient_norm},
          seen.cautious_error(problem_) + seen.outlier_error,
          seen.likely_error(problem_),
          exact};
}

/// Probes see noise. The drift since half as much work sees slow modes, which they miss.
double SgdJudge::estimate_error(const Probe& seen, const DualPoint& point, Index pairs_seen) const {
  const double cautious = seen.cautious_error(problem_);
  if (schedule_.additive() || problem_.marginal->is_fixed() || older_.log_nu.empty())
    return cautious + seen.outlier_error;
  const double drift = divergence(log_answer(problem_, point.psi), older_.log_nu);
  if (problem_.marginal->couples_columns())
    return std::max(cautious, 4 * drift) + seen.outlier_error;
  // A mode that has relaxed by r since then has 1 / (exp(r) - 1) times its drift still to go.
  const double gain = problem_.epsilon / problem_.eta;
  const double relaxed = std::min(1.0, gain) / 2 * schedule_.steps_in_last_half(pairs_seen);
  const double slow = drift * std::max(1.0, std::pow(std::expm1(relaxed), -2));
  // Log steps are biased in a small cluster whose points seldom meet. Its mass then stays wrong
  // without drifting, and the prior does not damp that error as it damps noise.
  const double stray = std::pow(std::max(0.0, 1 - gain), 2) * seen.stray_variance;
  return kShareOfNoise * std::min(cautious, std::max(seen.likely_error(problem_), slow)) + stray +
         seen.outlier_error + seen.unsettled_mass + kWayStillToGo * gain * travelling_mass(point);
}

/// The mean of how far the rows have moved beyond 1, over every row. Mass on its way to a far
/// cluster is too little for probes to meet, and for nu's own drift to show.
double SgdJudge::travelling_mass(const DualPoint& point) const {
  if (older_.a.empty()) return 0;
  const Vec& weights = problem_.source.weights;
  Vec moves = combine({{1 / problem_.epsilon, point.a}, {-1 / problem_.epsilon, older_.a}});
  replace_non_finite(moves, 0);
  const double mean = weighted_sum(weights, moves);
  double total = 0;
  for (const double way : {-1, 1}) {
    Vec beyond = combine({{way, moves}}, -way * mean - 1);
    raise_to(beyond, 0);
    total += weighted_sum(weights, beyond);
  }
  return total;
}

double SgdJudge::size_of(const DualPoint& point) const {
  return weighted_norm(problem_.source.weights, point.a) +
         weighted_norm(problem_.support.weights, point.psi);
}

bool SgdJudge::is_finite(const DualPoint& point) const {
  return size_of(point) < 1e13 * problem_.epsilon + 1e3 * start_size_;
}

void SgdJudge::begin(Assessment start, bool warm) {
  start_size_ = size_of(start.fit.point);
  start_residual_ = start.residual;
  start_least_error_ = start.least_error;
  warm_ = warm;
  kept_ = std::move(start.fit);
  kept_is_current_ = true;
}

void SgdJudge::record(Assessment checked, bool converged) {
  // Noise makes the residuals of an iterate large beside its error, so either measure will do.
  kept_is_current_ =
      converged || checked.residual <= start_residual_ || checked.fit.error <= start_least_error_;
  const bool lost = checked.residual > std::max(1.0, kLostFactor * start_residual_);
  lost_checks_ = lost && !kept_is_current_ ? lost_checks_ + 1 : 0;
  if (kept_is_current_) kept_ = std::move(checked.fit);
}

void SgdJudge::end_stage(DualPoint point) {
  older_ = std::exchange(last_, {std::move(point.a), log_answer(problem_, point.psi)});
}

/// KL(m | beta) - KL(m | nu) is the mean of log(nu / beta) under m, the plan's second marginal,
/// which a sample of exact rows gives. m stands for the answer, and is exact at eta = epsilon.
bool SgdJudge::prior_fits_better(const SgdProbing& with) const {
  constexpr Index kRows = 512;
  const Cloud& support = problem_.support;
  const Vec& psi = kept_.point.psi;
  const Vec log_nu = log_target(problem_, psi);
  Vec log_ratios = combine({{1, log_nu}, {-1, support.log_weights}});
  replace_non_finite(log_ratios, 0);
  const Cloud rows =
      sample_points(problem_.source, problem_.source.weights, kRows, with.random).cloud;
  const RowMeans found = with.passes.means(
      {Onto::source, rows, support}, with_weights(log_nu, psi, problem_.epsilon), log_ratios, 1);
  return weighted_sum(rows.weights, found.means) < 0;
}

Fit SgdJudge::conclude(const SgdProbing& with, Index pairs_seen, bool as_it_is, const Warn& warn) {
  // The drift is that of the later iterates, and says nothing of another point.
  older_ = {};
  if (!kept_is_current_) {
    kept_ = assess(with, kept_.point.clone(), pairs_seen).fit;
  }
  // A cold start is itself a sample, and among few partners it can be worse than no step at all.
  const bool doubtful = !as_it_is && !warm_ && !problem_.marginal->is_fixed();
  if (doubtful && kept_.error > kDoubtfulError && prior_fits_better(with)) {
    warn("sgd found nothing better than the prior, and returns that");
    // The noise of a sketch would count as the prior's error.
    constexpr Index kFewestDraws = 512;
    const Cloud& support = problem_.support;
    const Index draws = std::max(kFewestDraws, 4 * with.spare_pairs / problem_.source.count);
    Vec zeros = filled(problem_.backend(), support.count, 0);
    Vec a =
        draws < support.count
            ? sketch_rows(problem_, zeros, draws, with.passes, with.random)
            : with.passes
                  .onto_source(problem_.source, support,
                               with_weights(log_target(problem_, zeros), zeros, problem_.epsilon))
                  .values;
    fill_gaps(a, problem_.source.weights);
    kept_ = assess(with, {std::move(a), std::move(zeros)}, pairs_seen).fit;
  }
  return std::move(kept_);
}

void SgdJudge::persist(Archive& archive) {
  archive.point("sgd.checked", kept_.point);
  archive.on_source("sgd.older_a", older_.a);
  archive.on_source("sgd.last_a", last_.a);
  archive.on_support("sgd.older_log_nu", older_.log_nu);
  archive.on_support("sgd.last_log_nu", last_.log_nu);
  archive.number("sgd.start_size", start_size_);
  archive.number("sgd.start_residual", start_residual_);
  archive.number("sgd.start_least_error", start_least_error_);
  archive.number("sgd.warm", warm_);
  archive.number("sgd.lost_checks", lost_checks_);
}

}  // namespace sower
