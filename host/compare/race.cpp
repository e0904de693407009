#include "host/compare/race.hpp"

#include "host/api/solve.hpp"

#include <algorithm>
#include <array>

namespace sower {

std::string name_of(const Method& method) {
  constexpr std::array kNames{"auto", "sgd", "sinkhorn", "multiscale"};
  static_assert(kNames.size() == std::variant_size_v<Method>);
  return kNames.at(method.index());
}

ComparedRun scored_run(const problems::KnownProblem& known, const Options& options,
                       std::shared_ptr<kernels::Backend> backend) {
  const Measure& source = known.problem.source;
  const auto* matrix = std::get_if<CostMatrix>(&known.problem.cost);
  ComparedRun run{.method = name_of(options.method),
                  .points = matrix != nullptr
                                ? matrix->values.rows()
                                : std::max(source.points.rows(), source.weights.values().rows()),
                  .support_points = std::ssize(known.answer),
                  .dimension = matrix != nullptr ? 0 : source.points.columns(),
                  .truth_bound = known.bound};
  Options observed = options;
  observed.on_progress = [&](const Progress& progress) {
    if (!progress.heartbeat) {
      run.curve.push_back({progress.seconds, progress.pair_evaluations,
                           problems::kl_divergence(known.answer, progress.weights()),
                           progress.gradient_norm, progress.error});
    }
    return options.on_progress ? options.on_progress(progress) : Verdict::proceed;
  };
  Request request = request_of(known.problem);
  request.times_callback = false;
  const Solution fit = solve(request, observed, std::move(backend));
  const Summary& summary = run.summary = fit.summary();
  const double true_error = known.error_of(fit);
  if (run.curve.empty() || run.curve.back().true_error != true_error) {
    run.curve.push_back({summary.seconds, summary.pair_evaluations, true_error,
                         summary.gradient_norm, summary.error});
  }
  return run;
}

ComparedRun race_to(double goal, const problems::KnownProblem& known, Options options,
                    const std::shared_ptr<kernels::Backend>& backend) {
  // A solve that converges on an estimate may have a true error of this many tolerances.
  constexpr double kAllowedErrorRatio = 3;
  options.stop.tolerance = goal;
  ComparedRun run = scored_run(known, options, backend);
  if (!run.summary.converged() || first_within(run, goal) != nullptr) return run;
  options.stop.tolerance = goal / kAllowedErrorRatio;
  return scored_run(known, options, backend);
}

const CurvePoint* first_within(const ComparedRun& run, double goal) {
  const auto found = std::ranges::find_if(
      run.curve, [goal](const CurvePoint& point) { return point.true_error <= goal; });
  return found != run.curve.end() ? &*found : nullptr;
}

}  // namespace sower
