#include "host/cli/solving.hpp"

#include "host/cli/messages.hpp"
#include "host/cli/writing/summary.hpp"
#include "host/core/text.hpp"

#include <iostream>

namespace sower::cli {
namespace {

/// The library refuses an eta outside this range.
constexpr double kSmallestEta = 1e-140;
constexpr double kLargestEta = 1e140;
/// A time limit must be positive, so a path that has used up its time passes this.
constexpr double kNoTimeLeft = 1e-9;

Result solve(const Arguments& arguments, const Inputs& inputs, std::optional<double> eta,
             const Options& options) {
  const Measure& source = inputs.sources[0].measure;
  const Measure& support = inputs.support.measure;
  const std::optional<double>& epsilon = arguments.epsilon;
  if (inputs.stream) {
    const auto solver =
        arguments.command == Command::transport ? transport_stream : estimate_stream;
    return {solver({inputs.stream->chunks, support, arguments.metric, epsilon, eta}, options)};
  }
  switch (arguments.command) {
    case Command::estimate: break;
    case Command::transport: {
      const TransportProblem problem{
          source, support, inputs.cost, epsilon, arguments.relax_source, arguments.relax_support};
      if (!arguments.divergence) return {transport(problem, options)};
      const Divergence divergence = sinkhorn_divergence(problem, options);
      return {.solution = divergence.across, .divergence = divergence};
    }
    case Command::barycenter: {
      BarycenterProblem problem{
          {}, {}, support, inputs.cost, epsilon, eta, arguments.debiased, arguments.free_support};
      for (const LoadedMeasure& loaded : inputs.own_sources())
        problem.sources.push_back(loaded.measure);
      std::span<const double> theta = arguments.theta;
      if (arguments.ranks().several() && !theta.empty())
        theta = theta.subspan(inputs.own_inputs.begin, inputs.own_inputs.size());
      problem.theta.assign(theta.begin(), theta.end());
      return {barycenter(problem, options)};
    }
    case Command::deconvolve: {
      const Deconvolution fit = deconvolve({.source = source,
                                            .prior = support,
                                            .eta = eta.value_or(0),
                                            .noise = inputs.noise,
                                            .cross_validation = arguments.cross_validation},
                                           options);
      return {.solution = static_cast<const Solution&>(fit), .deconvolution = fit};
    }
    case Command::mixture: {
      const Weights prior =
          arguments.class_prior.empty() ? Weights() : Weights(arguments.class_prior);
      const Mixture fit =
          mixture({source, support, inputs.components, inputs.cost, epsilon, eta, prior}, options);
      return {.solution = static_cast<const Solution&>(fit), .mixture = fit};
    }
  }
  return {estimate({source, support, inputs.cost, epsilon, eta, arguments.free_support}, options)};
}

}  // namespace

Results solve_path(const Arguments& arguments, const Inputs& inputs, Console& console,
                   const std::atomic<bool>& interrupted) {
  // A bad eta is solved first, so that the library refuses it before any time is spent on others.
  const bool may_be_zero = arguments.command == Command::deconvolve ||
                           (arguments.command == Command::estimate && !arguments.stream);
  for (const std::optional<double>& eta : arguments.etas) {
    if (eta && !(*eta >= kSmallestEta && *eta <= kLargestEta) && (*eta != 0 || !may_be_zero))
      solve(arguments, inputs, eta, {.communicator = arguments.options.communicator});
  }
  Results results;
  std::vector<Progress> reports;
  Options options = arguments.options;
  options.on_warning = warning_printer(inputs, console);
  options.on_progress = [&](const Progress& progress) {
    if (!progress.heartbeat) reports.push_back(progress);
    console.show(progress);
    return interrupted ? Verdict::cancel : Verdict::proceed;
  };
  for (const std::optional<double>& eta : arguments.etas) {
    if (!results.empty()) {
      const Solution& last = results.back().solution;
      if (last.summary().status == Status::cancelled) break;
      // Maximum likelihood leaves most of the support empty, which is a bad start for eta > 0.
      options.warm_start = last.summary().eta > 0 ? std::optional(last.potentials()) : std::nullopt;
      if (auto& left = options.stop.max_seconds)
        left = std::max(*left - last.summary().seconds, kNoTimeLeft);
      if (options.checkpoint && arguments.options.checkpoint) {
        options.checkpoint->path =
            text(arguments.options.checkpoint->path, ".", results.size() + 1);
      }
    }
    results.push_back(solve(arguments, inputs, eta, options));
    results.back().reports = std::exchange(reports, {});
    console.end_progress();
    if (!arguments.quiet)
      std::cout << (results.size() > 1 ? "\n" : "") << summary_text(results.back(), inputs)
                << std::flush;
  }
  return results;
}

}  // namespace sower::cli
