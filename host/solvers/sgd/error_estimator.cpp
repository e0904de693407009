#include "host/solvers/sgd/error_estimator.hpp"

#include "host/accuracy/estimates.hpp"

namespace sower {
namespace {

/// At this many epsilon a double rounds a potential by a thousandth of one, and residuals are
/// meaningless. Costs that are large from the start raise the limit by this many times its size.
constexpr double kLargestSizeInEpsilons = 1e13;
constexpr double kLargestGrowth = 1e3;

/// The sum of the two potentials' norms.
class QueuedSize {
 public:
  QueuedSize(const Problem& problem, const DualPoint& point)
      : rows_(queue_weighted_squares(problem.source.weights, point.a)),
        columns_(queue_weighted_squares(problem.support.weights, point.psi)) {}

  [[nodiscard]] double value() const {
    return std::sqrt(rows_.value()) + std::sqrt(columns_.value());
  }

 private:
  Deferred<double> rows_;
  Deferred<double> columns_;
};

}  // namespace

Assessment ErrorEstimator::assess_start(const MeasurementContext& context, DualPoint start,
                                        Partners partners) {
  reserve_results(context);
  const QueuedSize size(problem_, start);
  SampledProbe probe(context, start, {}, partners);
  start_size_ = size.value();
  return read(probe, {}, context, start_size_, start);
}

Assessment ErrorEstimator::assess(const MeasurementContext& context, DualPoint point,
                                  const DualPoint& earlier, Partners partners) const {
  reserve_results(context);
  const QueuedSize size(problem_, point);
  const Drift drift = queue_drift(point);
  SampledProbe probe(context, point, earlier, partners);
  if (is_too_large(size.value())) {
    return {{.point = std::move(point),
             .objective = std::nan(""),
             .gradient_norm = kInfinity,
             .measured = false}};
  }
  return read(probe, drift, context, size.value(), point);
}

/// The probe may still need the point, so it is moved only here.
Assessment ErrorEstimator::read(SampledProbe& probe, const Drift& drift,
                                const MeasurementContext& context, double size,
                                DualPoint& point) const {
  const Probe seen = probe.read();
  const double error = error_of(seen, drift, context.pairs_seen);
  return {{.point = std::move(point),
           .objective = seen.objective,
           .error = error,
           .gradient_norm = seen.gradient_norm,
           .measured = seen.measured,
           .objective_error =
               objective_error_of(problem_, seen, error, context.passes.expected_error(size))},
          error_without_drift(problem_, seen),
          seen.likely_error(problem_),
          probe.is_exact(),
          probe.picks_needed()};
}

bool ErrorEstimator::has_blown_up(const DualPoint& point) const {
  return is_too_large(QueuedSize(problem_, point).value());
}

bool ErrorEstimator::is_too_large(double size) const {
  return !(size < kLargestSizeInEpsilons * problem_.epsilon + kLargestGrowth * start_size_);
}

ErrorEstimator::Drift ErrorEstimator::queue_drift(const DualPoint& point) const {
  if (schedule_.additive() || problem_.marginal->judges_plan() || older_.log_nu.empty()) return {};
  Drift drift{queue_divergence(log_answer(problem_, point.psi), older_.log_nu)};
  if (!problem_.marginal->couples_columns() && !older_.a.empty())
    drift.row_moves = Moves(problem_.source.weights, point.a, older_.a, problem_.epsilon).sums();
  return drift;
}

double ErrorEstimator::error_of(const Probe& seen, const Drift& drift, Index pairs_seen) const {
  if (drift.divergence.empty() || !seen.measured) return error_without_drift(problem_, seen);
  return error_of_steps(
      problem_, seen,
      {drift.divergence.value(), drift.row_moves.empty() ? 0 : drift.row_moves.value().excess,
       schedule_.steps_in_last_half(pairs_seen)});
}

void ErrorEstimator::end_stage(DualPoint point) {
  older_ = std::exchange(last_, {std::move(point.a), log_answer(problem_, point.psi)});
}

void ErrorEstimator::persist(Archive& archive) {
  archive.on_source("sgd.older_a", older_.a);
  archive.on_source("sgd.last_a", last_.a);
  archive.on_support("sgd.older_log_nu", older_.log_nu);
  archive.on_support("sgd.last_log_nu", last_.log_nu);
  archive.number("sgd.start_size", start_size_);
}

}  // namespace sower
