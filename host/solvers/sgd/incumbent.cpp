#include "host/solvers/sgd/incumbent.hpp"

#include "host/accuracy/sketch.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Below this error a result is of use as it is, and is not compared with the prior.
constexpr double kDoubtfulError = 0.05;
/// A check fails if its residual is above 1, and this many times the start's: more than noise.
constexpr double kFailingFactor = 4;

/// KL(m | beta) - KL(m | nu) is the mean of log(nu / beta) under m, the plan's second marginal,
/// which a sample of exact rows gives. m stands for the answer, and is exact at eta = epsilon.
bool prior_fits_better(const MeasurementContext& context, const Vec& psi) {
  // As many as a probe takes.
  constexpr Index kRows = 512;
  const Problem& problem = context.problem;
  const Vec log_nu = log_target(problem, psi);
  Vec log_ratios = combine({{1, log_nu}, {-1, problem.support.log_weights}});
  replace_non_finite(log_ratios, 0);
  const Cloud rows =
      sample_points(problem.source, problem.source.weights, kRows, context.random).cloud;
  const RowMeans found =
      context.passes.means({Onto::source, rows, problem.support},
                           with_weights(log_nu, psi, problem.epsilon), {log_ratios});
  return weighted_sum(rows.weights, found.means) < 0;
}

/// psi = 0, with its a. The noise of a sketch would count as the prior's error, so the sketch takes
/// about as many pairs as the steps did.
DualPoint potentials_of_prior(const MeasurementContext& context) {
  constexpr Index kFewestDraws = 512;
  constexpr Index kTimesSparePairs = 4;
  const Problem& problem = context.problem;
  const Cloud& support = problem.support;
  const Index draws =
      std::max(kFewestDraws, kTimesSparePairs * context.spare_pairs / problem.source.count);
  Vec zeros = filled(problem.backend(), support.count, 0);
  if (draws < support.count) {
    Vec a = sketch_rows(problem, zeros, draws, context.passes, context.random);
    return {std::move(a), std::move(zeros)};
  }
  const Vec potential = with_weights(log_target(problem, zeros), zeros, problem.epsilon);
  Vec a = context.passes.onto_source(problem.source, support, potential).values;
  fill_gaps(a, problem.source.weights);
  return {std::move(a), std::move(zeros)};
}

}  // namespace

void Incumbent::begin(Assessment start, bool warm) {
  start_residual_ = start.residual;
  start_likely_error_ = start.likely_error;
  warm_ = warm;
  fit_ = std::move(start.fit);
  is_current_ = true;
}

void Incumbent::offer(Assessment checked, bool converged) {
  if (!checked.fit.measured) {
    ++failed_checks_;
    return;
  }
  // Noise makes the residuals of an iterate large beside its error, so either measure will do.
  is_current_ =
      converged || checked.residual <= start_residual_ || checked.fit.error <= start_likely_error_;
  const bool failed = checked.residual > std::max(1.0, kFailingFactor * start_residual_);
  failed_checks_ = failed && !is_current_ ? failed_checks_ + 1 : 0;
  if (is_current_) fit_ = std::move(checked.fit);
}

Fit Incumbent::conclude(const MeasurementContext& context, const ErrorEstimator& estimator,
                        bool stopped_short, const Warn& warn) {
  const auto replace_by = [&](DualPoint point) {
    fit_ = estimator.assess(context, std::move(point), fit_.point, Partners::sampled).fit;
  };
  if (!is_current_) replace_by(fit_.point.clone());
  // A cold start is itself a sample, and among few partners it can be worse than no step at all.
  const bool doubtful = stopped_short && !warm_ && !context.problem.marginal->judges_plan() &&
                        fit_.error > kDoubtfulError;
  if (doubtful && prior_fits_better(context, fit_.point.psi)) {
    warn(Message("sgd found nothing better than the prior, and returns that; try ",
                 FieldName("method").set_to("sinkhorn")));
    replace_by(potentials_of_prior(context));
  }
  return std::move(fit_);
}

void Incumbent::persist(Archive& archive) {
  archive.point("sgd.checked", fit_.point);
  archive.number("sgd.start_residual", start_residual_);
  archive.number("sgd.start_least_error", start_likely_error_);
  archive.number("sgd.warm", warm_);
  archive.number("sgd.lost_checks", failed_checks_);
}

}  // namespace sower
