#include "host/api/solve.hpp"
#include "host/core/ranks.hpp"
#include "host/core/text.hpp"

#include <sower/problems.hpp>

namespace sower {

Solution estimate(const EstimateProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution transport(const TransportProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution barycenter(const BarycenterProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Deconvolution deconvolve(const DeconvolveProblem& problem, const Options& options) {
  return solve<Deconvolution>(request_of(problem), options);
}

Mixture mixture(const MixtureProblem& problem, const Options& options) {
  return solve<Mixture>(request_of(problem), options);
}

Solution estimate_stream(const StreamProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Divergence sinkhorn_divergence(const TransportProblem& problem, const Options& options) {
  const auto* custom = std::get_if<CustomCost>(&problem.cost);
  if (std::holds_alternative<CostMatrix>(problem.cost) ||
      (custom != nullptr && custom->functor && !custom->functor->takes_points())) {
    refuse(
        "the Sinkhorn divergence needs the costs within each measure, so its cost must be a "
        "Metric, or a functor of points");
  }
  if (Ranks(options.communicator).several())
    refuse("the Sinkhorn divergence runs on one device; use one rank");
  const Solution across = transport(problem, options);
  // The three share one epsilon, one time limit and one cancellation.
  constexpr double kNoTime = 1e-9;  // a limit must be positive
  Options rest = options;
  rest.warm_start.reset();
  Summary last = across.summary();
  const auto within = [&](const Measure& measure, const char* suffix) {
    if (auto& left = rest.stop.max_seconds) left = std::max(*left - last.seconds, kNoTime);
    if (last.status == Status::cancelled) rest.stop.max_seconds = kNoTime;
    if (rest.checkpoint && options.checkpoint)
      rest.checkpoint->path = options.checkpoint->path + suffix;
    Solution solution = transport({measure, measure, problem.cost, across.summary().epsilon}, rest);
    last = solution.summary();
    return solution;
  };
  const Solution source = within(problem.source, ".source");
  const Solution target = within(problem.target, ".target");
  return {
      across.summary().objective - (source.summary().objective + target.summary().objective) / 2,
      across, source, target};
}

}  // namespace sower
