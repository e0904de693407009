#include "bench/timed_solves.hpp"

#include "host/api/solve.hpp"
#include "host/compare/product_problems.hpp"
#include "host/compare/projection.hpp"

namespace sower::bench {

using problems::KnownProblem;

Timed timed_solve(const Run& run, const KnownProblem& known, Options options) {
  const std::shared_ptr<kernels::Backend> backend = run.backend();
  options.device = run.device;
  const Solution fit = solve(request_of(known.problem), options, backend);
  return {fit.summary().seconds, known.error_of(fit), fit.summary(), backend->peak_bytes()};
}

KnownProblem usual_problem(int log_points, int dimension) {
  const double epsilon = problems::usual_epsilon(dimension);
  return problems::product_problem(log_size(log_points), dimension, epsilon, 2 * epsilon);
}

std::optional<Timed> AccuracySearch::reach(double goal) {
  std::optional<double>& tolerance = options_.stop.tolerance;
  // A proven error can be far above the true one, and the last solve shows by how much.
  const bool proven = last_ && last_->summary.certified;
  double next = last_ ? goal * std::max(4.0, proven ? last_->summary.error / last_->true_error : 0)
                      : goal * (std::holds_alternative<Sinkhorn>(options_.method) ? 100 : 4);
  while (!last_ || (last_->summary.converged() && last_->true_error > goal)) {
    tolerance = last_ ? std::min(next, 0.9 * last_->summary.error) : next;
    next = *tolerance / 2;
    last_ = timed_solve(run_, known_, options_);
  }
  if (!last_->summary.converged()) return std::nullopt;
  // A short solve is at the mercy of noise.
  for (int repeat = 0; repeat < 3 && last_->seconds < 0.3 && !quick(); ++repeat) {
    last_->seconds = std::min(last_->seconds, timed_solve(run_, known_, options_).seconds);
  }
  return last_;
}

Projection project_sinkhorn(const Run& run, const KnownProblem& known, double goal,
                            bool skip_tiles) {
  const EstimateProblem& problem = known.problem;
  const Summary settings{.precision = Precision::f32,
                         .epsilon = *problem.epsilon,
                         .eta = *problem.eta,
                         .tolerance = goal};
  const std::int64_t sweeps = sweeps_for_made_problem(
      known.answer.size(), static_cast<int>(problem.source.points.columns()), settings.epsilon,
      settings.eta, {1e-10}, goal);
  return {static_cast<double>(sweeps),
          projected_sweep_seconds(*run.backend(), problem, settings, skip_tiles, 5)};
}

}  // namespace sower::bench
