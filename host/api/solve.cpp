#include "host/api/solve.hpp"

#include "host/api/advice.hpp"
#include "host/api/choices.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/solution_state.hpp"
#include "host/problem/cost_scale.hpp"
#include "host/problem/grids.hpp"
#include "host/solvers/multiscale.hpp"
#include "host/solvers/sgd.hpp"
#include "host/solvers/sinkhorn.hpp"
#include "host/text.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

using detail::SolutionState;

void set_regularisation(Problem& problem, const Request& request, const Options& options) {
  problem.epsilon = request.epsilon ? *request.epsilon : default_epsilon(problem);
  problem.eta = request.is_transport ? kInfinity : request.eta.value_or(2 * problem.epsilon);
  const auto* sgd = std::get_if<Sgd>(&options.method);
  if (sgd != nullptr && sgd->step != Step::log && problem.eta <= problem.epsilon) {
    refuse("sgd.step is ", sgd->step == Step::inverse ? "inverse" : "sqrt",
           ", an additive step, which needs eta > epsilon; eta is ", problem.eta,
           " and epsilon is ", problem.epsilon, ". The log step takes any eta");
  }
}

void check_warm_start(const Potentials& start, const Problem& problem) {
  if (std::ssize(start.a) != problem.source.count || std::ssize(start.b) != problem.support.count) {
    refuse("warm_start has ", start.a.size(), " and ", start.b.size(), " potentials; it needs ",
           problem.source.count, " and ", problem.support.count, ", one for each point");
  }
}

/// Empty without a warm start, and where eta is so near epsilon that b says nothing about psi. A
/// cold start is then all but exact.
DualPoint take_warm_start(const SolutionState& state, const std::optional<Potentials>& start) {
  const Problem& problem = state.intake.problem;
  if (!start || std::abs(1 - problem.epsilon / problem.eta) < 1e-3) return {};
  Backend& backend = problem.backend();
  return {
      state.source_placement.from_caller(Vec::from_host(backend, start->a)),
      psi_from_b(problem, state.support_placement.from_caller(Vec::from_host(backend, start->b)))};
}

bool wants_spatial_order(const Problem& problem, const Method& method,
                         const SolverSettings& settings) {
  constexpr Index kFewestPairs = Index{1} << 22;
  const PassSettings pass{problem.epsilon, Arithmetic::f64, slack_for(problem, settings.tolerance),
                          settings.may_skip};
  const bool sweeps = std::holds_alternative<Sinkhorn>(method) || settings.certify;
  return std::holds_alternative<Multiscale>(method) ||
         (sweeps && problem.source.grid.empty() && problem.pairs() >= kFewestPairs &&
          is_sharp(problem, pass));
}

/// Merges and orders the points as the method wants them, and returns the method. An interruption
/// leaves them as they are, and stops the solver at its first poll.
Method arrange_points(SolutionState& state, const Options& options, const SolverSettings& settings,
                      Monitor& monitor) {
  Problem& problem = state.intake.problem;
  const std::array sides{std::pair(&state.source_placement, &problem.source),
                         std::pair(&state.support_placement, &problem.support)};
  const auto poll = [&monitor] { monitor.poll(); };
  try {
    const bool grids = recognise_grids(problem);
    for (const auto& [placement, cloud] : sides) {
      poll();
      if (!grids) placement->merge_equal_points(*cloud);
    }
    if (wants_spatial_order(problem, choose_method(problem, options.method, settings.tolerance),
                            settings)) {
      for (const auto& [placement, cloud] : sides) placement->order_in_space(*cloud, poll);
    }
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch)
  }
  return choose_method(problem, options.method, settings.tolerance);
}

std::uint64_t seed_of(const Method& method) {
  return std::visit(
      [](const auto& chosen) -> std::uint64_t {
        if constexpr (requires { chosen.seed; }) {
          return chosen.seed;
        } else {
          return 0;
        }
      },
      method);
}

void summarise(SolutionState& state, const SolverSettings& settings, const Monitor& monitor) {
  const Problem& problem = state.intake.problem;
  const Fit& fit = state.fit;
  const Vec log_nu = log_target(problem, fit.point.psi);
  if (!std::isfinite(fit.objective + fit.error + fit.gradient_norm + sum(exponential(log_nu)))) {
    refuse("epsilon is ", problem.epsilon, " and eta is ", problem.eta,
           "; the costs are too large beside them for double precision");
  }
  state.weights = state.support_placement.share_out(problem.support, log_nu);
  state.backend->rest();
  Summary& summary = state.summary;
  summary.status = fit.status;
  summary.objective = fit.objective;
  summary.error = fit.error;
  summary.error_kind = problem.is_transport() ? ErrorKind::marginal_kl : ErrorKind::kl_to_optimum;
  summary.certified = fit.certified;
  summary.gradient_norm = fit.gradient_norm;
  summary.iterations = monitor.progress().iterations;
  summary.samples = monitor.progress().samples;
  summary.pair_evaluations = monitor.progress().pair_evaluations;
  summary.seconds = monitor.seconds();
  summary.device = state.backend->name();
  summary.precision = fit.precision;
  summary.epsilon = problem.epsilon;
  summary.eta = problem.eta;
  summary.tolerance = settings.tolerance;
  summary.seed = settings.seed;
}

}  // namespace

Solution solve(const Request& request, const Options& options, std::unique_ptr<Backend> backend) {
  const auto start_time = Monitor::Clock::now();
  check_ranges(request, options);
  const auto state = std::make_shared<SolutionState>();
  state->backend = backend ? std::move(backend) : open_device(request, options);
  state->intake = take_in(*state->backend, request.source, request.support, request.cost,
                          request.is_transport ? "target" : "prior");
  Problem& problem = state->intake.problem;
  set_regularisation(problem, request, options);
  check_every_point_is_reached(problem);
  if (options.warm_start) check_warm_start(*options.warm_start, problem);

  const auto* sinkhorn = std::get_if<Sinkhorn>(&options.method);
  const SolverSettings settings{.tolerance = choose_tolerance(options, problem.pairs()),
                                .precision = options.precision,
                                .may_skip = sinkhorn == nullptr || sinkhorn->skip_tiles,
                                .certify = options.certify,
                                .seed = seed_of(options.method),
                                .exact_checks = request.exact_checks};
  const CallersView view{problem, state->source_placement, state->support_placement,
                         problem.source.count, problem.support.count};
  Monitor monitor(options.stop, options.on_progress, settings.tolerance, start_time);
  const auto warn = [&](const std::string& warning) {
    std::vector<std::string>& warnings = state->summary.warnings;
    if (std::ranges::count(warnings, warning) > 0) return;
    warnings.push_back(warning);
    if (options.on_warning) options.on_warning(warning);
  };
  if (options.checkpoint) {
    monitor.use_checkpoints(
        {*options.checkpoint, fingerprint_of(request, *state->backend), view, warn});
  }
  if (request.epsilon || request.eta) std::ranges::for_each(advise(problem, options.method), warn);

  const Method method = arrange_points(*state, options, settings, monitor);
  DualPoint start = take_warm_start(*state, options.warm_start);
  monitor.checkpoints().load([&start](Archive& archive) {
    start = {};
    archive.on_support("psi", start.psi);
  });
  if (const auto* sgd = std::get_if<Sgd>(&method)) {
    state->summary.method = "sgd";
    state->fit = solve_by_sgd(problem, settings, *sgd, std::move(start), monitor);
  } else if (std::holds_alternative<Multiscale>(method)) {
    state->summary.method = "multiscale";
    state->fit = solve_by_multiscale(problem, settings, std::move(start.psi), monitor);
  } else {
    state->summary.method = "sinkhorn";
    state->fit = solve_by_sinkhorn(problem, settings, std::move(start.psi), monitor);
  }
  summarise(*state, settings, monitor);
  return Solution(state);
}

Solution estimate(const EstimateProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

Solution transport(const TransportProblem& problem, const Options& options) {
  return solve(request_of(problem), options);
}

}  // namespace sower
