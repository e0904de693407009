#include "host/api/solve.hpp"

#include "host/api/advice.hpp"
#include "host/api/arrangement.hpp"
#include "host/api/choices.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/free_support.hpp"
#include "host/api/shards.hpp"
#include "host/api/supports.hpp"
#include "host/problem/cost_scale.hpp"

#include "host/core/text.hpp"
#include "host/solvers/likelihood/newton.hpp"
#include "host/solvers/multiscale/multiscale.hpp"
#include "host/solvers/sgd/sgd.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"
#include "host/solvers/stream/streams.hpp"

#include <algorithm>

namespace sower {
namespace {

using detail::SolutionState;

void set_regularisation(Intake& intake, const Request& request, const Options& options) {
  Problem& problem = intake.problem;
  problem.epsilon = intake.noise      ? intake.noise->epsilon()
                    : request.epsilon ? *request.epsilon
                                      : default_epsilon(problem);
  problem.eta = request.given.task == Task::transport
                    ? kInfinity
                    : request.eta.value_or((request.debiased ? 0.5 : 2) * problem.epsilon);
  const auto* sgd = std::get_if<Sgd>(&options.method);
  if (sgd == nullptr || sgd->step == Step::log) return;
  if (problem.mixing) {
    refuse(FieldName("sgd.step"), " is ", sgd->step == Step::inverse ? "inverse" : "sqrt",
           ", an additive step; a barycenter or a mixture takes only the log step");
  }
  if (problem.eta <= problem.epsilon) {
    refuse(FieldName("sgd.step"), " is ", sgd->step == Step::inverse ? "inverse" : "sqrt",
           ", an additive step, which needs eta > epsilon; ", FieldName("eta"), " is ", problem.eta,
           " and ", FieldName("epsilon"), " is ", problem.epsilon, ". The log step takes any eta");
  }
}

void check_warm_start(const Potentials& start, const Problem& problem) {
  if ((!start.a.empty() && std::ssize(start.a) != problem.source.count) ||
      std::ssize(start.b) != problem.support.count) {
    refuse(FieldName("warm_start"), " has ", start.a.size(), " and ", start.b.size(),
           " potentials; it needs ", problem.source.count, " and ", problem.support.count,
           ", one for each point");
  }
}

/// Empty without a warm start, and where eta is so near epsilon that b says nothing about psi. A
/// cold start is then all but exact.
DualPoint take_warm_start(const SolutionState& state, const std::optional<Potentials>& start) {
  const Problem& problem = state.intake.problem;
  if (!start || (is_singular(problem) && !problem.mixing)) return {};
  Backend& backend = problem.backend();
  DualPoint point;
  // A stand-in for a barycenter's inputs has no potentials of its own.
  const bool lacks_b = state.is_placeholder && std::ssize(start->b) != problem.support.count;
  point.psi = psi_from_b(
      problem, lacks_b ? filled(backend, problem.support.count, 0)
                       : state.support_placement.from_caller(Vec::from_host(backend, start->b)));
  if (!start->a.empty() && !problem.mixing && !state.is_placeholder)
    point.a = state.source_placement.from_caller(Vec::from_host(backend, start->a));
  return point;
}

Vec callers_weights(const SolutionState& state, const Vec& log_nu) {
  const Problem& problem = state.intake.problem;
  return problem.mixing ? exponential(log_nu)
                        : state.support_placement.share_out(problem.support, log_nu);
}

std::vector<double> weights_in_progress(const SolutionState& state, const Vec& psi) {
  const Problem& problem = state.intake.problem;
  // It would be a reduction across the ranks, whose heartbeats do not come together.
  if (problem.layer_ranks().several())
    refuse("a barycenter that several ranks share has its weights only at the end");
  const Vec zeros = psi.empty() ? filled(problem.backend(), problem.support.count, 0) : Vec();
  return callers_weights(state, log_answer(problem, psi.empty() ? zeros : psi)).to_host();
}

void summarise(SolutionState& state, const SolverSettings& settings, const Monitor& monitor) {
  const Problem& problem = state.intake.problem;
  const Fit& fit = state.fit;
  const Vec log_nu = log_answer(problem, fit.point.psi);
  if (!std::isfinite(fit.objective + fit.error + fit.gradient_norm + sum(exponential(log_nu)))) {
    refuse(FieldName("epsilon"), " is ", problem.epsilon, " and ", FieldName("eta"), " is ",
           problem.eta, "; the costs are too large beside them for double precision");
  }
  state.weights = callers_weights(state, log_nu);
  state.backend->rest();
  Summary& summary = state.summary;
  summary.status = fit.status;
  summary.objective = fit.objective;
  summary.error = fit.error;
  summary.error_kind = problem.is_transport()    ? ErrorKind::marginal_kl
                       : problem.is_likelihood() ? ErrorKind::objective_gap
                                                 : ErrorKind::kl_to_optimum;
  summary.certified = fit.certified;
  summary.gradient_norm = fit.gradient_norm;
  summary.iterations = monitor.progress().iterations;
  summary.samples = monitor.progress().samples;
  summary.pair_evaluations = problem.ranks.several()
                                 ? static_cast<Index>(problem.ranks.sum(
                                       static_cast<double>(monitor.progress().pair_evaluations)))
                                 : monitor.progress().pair_evaluations;
  summary.ranks = problem.ranks.size();
  summary.seconds = monitor.seconds();
  summary.device = state.backend->name();
  summary.precision = fit.precision;
  summary.epsilon = problem.epsilon;
  summary.eta = problem.eta;
  summary.tolerance = settings.tolerance;
  summary.seed = settings.seed;
}

Fit solve_stream(SolutionState& state, const std::variant<Draws, Chunks>& stream,
                 const SolverSettings& settings, Vec start, Monitor& monitor) {
  Intake& intake = state.intake;
  if (const auto* draws = std::get_if<Draws>(&stream)) {
    const auto draw = [&](Index count) {
      return take_more(intake, {draws->draw(count)}, FieldName("drawn"));
    };
    return solve_from_draws(intake.problem, settings, draw, std::move(start), monitor);
  }
  const auto& chunks = std::get<Chunks>(stream);
  const auto read = [&](Index index) {
    return take_more(intake, chunks.read(index), FieldName("chunks").item(index));
  };
  return solve_from_chunks(intake.problem, settings, chunks.count, read, std::move(start), monitor);
}

/// Returns the name of the solver that ran.
std::string run_solver(SolutionState& state, const Request& request, const Method& method,
                       const SolverSettings& settings, DualPoint start, Monitor& monitor,
                       const Warn& warn) {
  const Problem& problem = state.intake.problem;
  if (request.stream != nullptr) {
    state.fit = solve_stream(state, *request.stream, settings, std::move(start.psi), monitor);
    return "stream";
  }
  if (problem.is_likelihood()) {
    state.fit = solve_by_newton(problem, settings, start.psi, monitor);
    return "newton";
  }
  if (const auto* sgd = std::get_if<Sgd>(&method)) {
    state.fit = solve_by_sgd(problem, settings, *sgd, std::move(start), monitor, warn);
    if (!settings.yields_to_sweeps || state.fit.status != Status::stalled) return "sgd";
    start = std::move(state.fit.point);
  }
  if (std::holds_alternative<Multiscale>(method)) {
    state.fit = solve_by_multiscale(problem, settings, std::move(start.psi), monitor);
    return "multiscale";
  }
  state.fit = solve_by_sinkhorn(problem, settings, std::move(start.psi), monitor);
  return "sinkhorn";
}

SolvedState solve_on(const Ranks& ranks, Request& request, const Options& options,
                     std::shared_ptr<Backend> backend) {
  const auto start_time = Monitor::Clock::now();
  check_ranges(request, options);
  if (ranks.several()) prepare_shard(request, options, ranks);
  auto state = std::make_shared<SolutionState>();
  const auto warn = [&](const Message& warning) {
    std::vector<std::string>& warnings = state->summary.warnings;
    if (std::ranges::count(warnings, warning.str()) > 0) return;
    warnings.push_back(warning.str());
    pass_warning(options.on_warning, warning);
  };
  if (!backend) backend = open_device(request, options, ranks, warn);
  if (request.free_support) return move_support(request, options, backend, state->summary.warnings);
  state->backend = std::move(backend);
  Given& given = request.given;
  if ((given.task == Task::barycenter || given.task == Task::deconvolve) &&
      !is_given(given.support.points)) {
    given.support.points = choose_support(*state->backend, given, warn);
  }
  state->support = given.support.points;
  state->streamed = request.stream != nullptr;
  state->intake = take_in(*state->backend, given, ranks);
  state->is_placeholder = given.is_placeholder;
  if (ranks.several()) check_ranks_agree(request, options, *state->backend, ranks);
  agree_on_extent(state->intake.problem);
  Problem& problem = state->intake.problem;
  set_regularisation(state->intake, request, options);
  check_every_point_is_reached(problem);
  if (options.warm_start && !given.is_placeholder) check_warm_start(*options.warm_start, problem);

  const auto* sinkhorn = std::get_if<Sinkhorn>(&options.method);
  const SolverSettings settings{.tolerance = choose_tolerance(request, options, problem.pairs()),
                                .precision = options.precision,
                                .may_skip = sinkhorn == nullptr || sinkhorn->skip_tiles,
                                .certify = options.certify,
                                .seed = seed_of(options.method),
                                .exact_checks = request.exact_checks,
                                .yields_to_sweeps = std::holds_alternative<Auto>(options.method)};
  const CallersView view{problem,
                         state->source_placement,
                         state->support_placement,
                         problem.source.count,
                         problem.support.count,
                         given.is_placeholder};
  Monitor monitor(options.stop, options.on_progress, settings.tolerance, start_time, ranks);
  monitor.weigh_by([&state](const Vec& psi) { return weights_in_progress(*state, psi); });
  if (!request.times_callback) monitor.leave_callback_untimed();
  if (options.checkpoint) {
    monitor.use_checkpoints(
        {*options.checkpoint, fingerprint_of(request, *state->backend, ranks), view, warn});
  }
  if ((request.epsilon || request.eta) && given.task != Task::deconvolve) {
    std::ranges::for_each(advise(problem, options.method), warn);
  }
  if ((state->streamed || problem.is_likelihood()) &&
      !std::holds_alternative<Auto>(options.method)) {
    warn(Message(FieldName("method", "the method"), " has no effect: ",
                 state->streamed ? Message("a stream") : Message(FieldName("eta").set_to("0")),
                 " has a solver of its own"));
  }

  const Method method = arrange_points(*state, options, settings, monitor);
  DualPoint start = take_warm_start(*state, options.warm_start);
  monitor.checkpoints().load([&start](Archive& archive) {
    start = {};
    archive.on_support("psi", start.psi);
  });
  state->summary.method =
      run_solver(*state, request, method, settings, std::move(start), monitor, warn);
  summarise(*state, settings, monitor);
  return state;
}

}  // namespace

SolvedState solve_to_state(Request request, const Options& options,
                           std::shared_ptr<Backend> backend) {
  const Ranks ranks(options.communicator);
  return ranks.together([&] {
    SolvedState state = solve_on(ranks, request, options, std::move(backend));
    state->backend->retire();
    return state;
  });
}

}  // namespace sower
