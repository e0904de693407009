#include "host/api/solve.hpp"

#include "host/api/advice.hpp"
#include "host/api/arrangement.hpp"
#include "host/api/choices.hpp"
#include "host/api/cross_validation.hpp"
#include "host/api/defaults.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/free_support.hpp"
#include "host/api/methods.hpp"
#include "host/api/own_atoms.hpp"
#include "host/api/shards.hpp"
#include "host/api/solution_state.hpp"
#include "host/api/unbalanced.hpp"
#include "host/core/text.hpp"
#include "host/intake/forbidden_pairs.hpp"
#include "host/marginals/dual.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/cost_range.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/stranded_points.hpp"
#include "host/softmin/ratios.hpp"
#include "host/solvers/likelihood/newton.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"

#include <algorithm>

namespace sower {
namespace {

using detail::SolutionState;

void set_regularisation(Intake& intake, const Request& request, const Options& options) {
  Problem& problem = intake.problem;
  problem.epsilon = intake.noise      ? intake.noise->epsilon()
                    : request.epsilon ? *request.epsilon
                                      : choose_epsilon(request, problem);
  problem.eta = request.given.task == Task::transport
                    ? kInfinity
                    : request.eta.value_or((request.debiased ? 0.5 : 2) * problem.epsilon);
  if (problem.eta == 0) problem.marginal = free_marginal();
  if (request.given.relaxation.any()) relax_marginals(intake, request.given);
  const auto* sgd = std::get_if<Sgd>(&options.method);
  if (sgd == nullptr || sgd->step == Step::log) return;
  if (problem.marginal->couples_columns() || problem.relaxes_source()) {
    refuse(
        FieldName("sgd.step"), " is ", sgd->step == Step::inverse ? "inverse" : "sqrt",
        ", an additive step; a barycenter, a mixture or a relaxed source takes only the log step");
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
  const Problem& problem = state.intake->problem;
  if (!start) return {};
  Backend& backend = problem.backend();
  DualPoint point;
  // A stand-in for a barycenter's inputs has no potentials of its own.
  const bool lacks_b = state.is_placeholder && std::ssize(start->b) != problem.support.count;
  point.psi = problem.marginal->warm_start(
      problem,
      lacks_b ? filled(backend, problem.support.count, 0)
              : state.intake->support_placement.from_caller(Vec::from_host(backend, start->b)));
  if (!point.psi.empty() && !start->a.empty() && !problem.marginal->couples_columns() &&
      !state.intake->unbalance && !state.is_placeholder)
    point.a = state.intake->source_placement.from_caller(Vec::from_host(backend, start->a));
  return point;
}

Vec callers_weights(const SolutionState& state, const Vec& log_nu) {
  const Problem& problem = state.intake->problem;
  return problem.marginal->mixing() != nullptr
             ? exponential(log_nu)
             : state.intake->support_placement.share_out(problem.support, log_nu);
}

std::vector<double> weights_in_progress(const SolutionState& state, const Vec& psi) {
  const Problem& problem = state.intake->problem;
  // It would be a reduction across the ranks, whose heartbeats do not come together.
  if (problem.support_ranks.several())
    refuse("a barycenter that several ranks share has its weights only at the end");
  const Vec zeros = psi.empty() ? filled(problem.backend(), problem.support.count, 0) : Vec();
  return callers_weights(state, log_answer(problem, psi.empty() ? zeros : psi)).to_host();
}

void summarise(SolutionState& state, const SolverSettings& settings, Monitor& monitor) {
  const Problem& problem = state.intake->problem;
  const Fit& fit = state.fit;
  const Vec log_nu = log_answer(problem, fit.point.psi);
  state.weights = callers_weights(state, log_nu);
  const double measured = fit.measured ? fit.error + fit.gradient_norm : 0;
  // This waits for the last of the work, too.
  if (!std::isfinite(fit.objective + measured + sum(state.weights))) {
    refuse(FieldName("epsilon"), " is ", problem.epsilon, " and ", FieldName("eta"), " is ",
           problem.eta, "; the costs are too large beside them for double precision");
  }
  Summary& summary = state.summary;
  summary.status = fit.status;
  summary.objective = fit.objective;
  summary.objective_error = fit.objective_error;
  summary.error = fit.error;
  summary.error_kind = problem.marginal->error_kind();
  summary.certified = fit.certified;
  summary.gradient_norm = fit.gradient_norm;
  const Monitor::Counts counts = monitor.counts();
  summary.iterations = counts.iterations;
  summary.samples = counts.samples;
  summary.pair_evaluations =
      static_cast<Index>(problem.ranks.sum(static_cast<double>(counts.pair_evaluations)));
  summary.ranks = problem.ranks.size();
  summary.seconds = monitor.seconds();
  summary.device = state.backend->name();
  summary.precision = fit.precision;
  summary.epsilon = problem.epsilon;
  summary.eta = problem.eta;
  summary.tolerance = settings.tolerance;
  summary.seed = settings.seed;
  if (state.intake->unbalance) restore_mass(state);
}

/// Takes in the request, and keeps it in the state as a constant. Only the caller gets a way to
/// change it, for arranging its points.
std::shared_ptr<Intake> take_request(SolutionState& state, const Request& request,
                                     const Options& options, const Ranks& ranks) {
  const Given& given = request.given;
  state.streamed = request.stream != nullptr;
  state.is_placeholder = given.is_placeholder;
  auto intake = std::make_shared<Intake>(take_in(*state.backend, given, ranks));
  state.intake = intake;
  state.support = owned_matrix(given.support.points, state.backend);
  if (ranks.several()) check_ranks_agree(request, options, *state.backend, ranks);
  Problem& problem = intake->problem;
  agree_on_extent(problem);
  set_regularisation(*intake, request, options);
  check_every_point_is_reached(problem, problem.marginal->is_fixed());
  check_every_row_is_explained(*intake);
  if (options.warm_start && !given.is_placeholder) check_warm_start(*options.warm_start, problem);
  return intake;
}

SolverSettings settings_of(const Request& request, const Options& options, const Intake& intake) {
  const Problem& problem = intake.problem;
  ObjectiveGoal goal = choose_objective_goal(request, options, problem);
  goal.unbalance = intake.unbalance;
  const auto* sinkhorn = std::get_if<Sinkhorn>(&options.method);
  return {.tolerance = choose_tolerance(request, options, problem.pairs()),
          .precision = options.precision,
          .may_skip = sinkhorn == nullptr || sinkhorn->skip_tiles,
          // Nothing about a matrix can be guessed from a sample.
          .certify = options.certify || problem.cost.kind == CostKind::matrix,
          .seed = seed_of(options.method),
          .exact_checks = request.exact_checks,
          .yields_to_sweeps = std::holds_alternative<Auto>(options.method),
          .objective = goal,
          .may_estimate = request.continues_levels,
          .memory_budget = static_cast<double>(options.memory_budget),
          .tries_start = request.doubts_start};
}

/// A stiff problem's proofs need the range of its costs. Without geometry that takes a pass, which
/// is spent only where sweeps are expected.
void measure_costs_for_proof(Intake& intake, const Method& method, const SolverSettings& settings,
                             Monitor& monitor) {
  Problem& problem = intake.problem;
  // A plan can be repaired without the markers that it can do without.
  const auto unused =
      std::ranges::find(intake.survey.gaps, problem.least_unused_cost, &MarkerGap::least_marker);
  if (problem.cost.kind == CostKind::matrix && problem.marginal->is_fixed() &&
      unused != intake.survey.gaps.end()) {
    problem.cost_range = {unused->scale, true, intake.mass_rounding};
    return;
  }
  const bool sweeps = std::holds_alternative<Sinkhorn>(method) || settings.certify ||
                      problem.pairs() <= kMostPairsOfSmall;
  if (problem.cost.has_geometry() || !is_stiff(problem, problem.epsilon) || !sweeps) return;
  try {
    // Several ranks could not all leave this at the same point.
    problem.cost_range = measure_costs(problem, [&] {
      if (!problem.ranks.several()) monitor.poll();
    });
    if (problem.cost_range->forbids) problem.cost_range->spare_mass = intake.mass_rounding;
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the solver's poll repeats it
  }
}

/// A far outlier or a large constant in the cost rounds by more than the tightest default
/// tolerance. That default then gives way to a looser one, which the summary reports.
SolverSettings within_reach(SolverSettings settings, Fit& fit) {
  constexpr double kToleranceBesideRounding = 1e-6;
  if (fit.status == Status::stalled && settings.tolerance < kToleranceBesideRounding &&
      fit.meets(kToleranceBesideRounding, settings.objective)) {
    fit.status = Status::converged;
    settings.tolerance = kToleranceBesideRounding;
  }
  return settings;
}

/// Before the points are arranged, while their counts are still the caller's.
Checkpointer open_checkpoints(const SolutionState& state, const Request& request,
                              const Options& options, const Warn& warn) {
  if (!options.checkpoint) return {};
  const Intake& intake = *state.intake;
  const Problem& problem = intake.problem;
  return {*options.checkpoint,
          fingerprint_of(request, *state.backend, problem.ranks),
          {problem, intake.source_placement, intake.support_placement, problem.source.count,
           problem.support.count, state.is_placeholder},
          warn};
}

void give_advice(const Problem& problem, const Request& request, const Options& options,
                 const Warn& warn) {
  if ((request.epsilon || request.eta) && request.given.task != Task::deconvolve) {
    std::ranges::for_each(advise(problem, options.method), warn);
  }
  const bool streamed = request.stream != nullptr;
  if (streamed || problem.eta == 0) warn_of_idle_method(streamed, options.method, warn);
}

/// Keeps each warning once, and passes it on.
Warn warner_of(SolutionState& state, const Options& options) {
  return [&warnings = state.summary.warnings, &options](const Message& warning) {
    if (std::ranges::count(warnings, warning.str()) > 0) return;
    warnings.push_back(warning.str());
    pass_warning(options.on_warning, warning);
  };
}

SolvedState solve_on(const Ranks& ranks, Request& request, const Options& options,
                     std::shared_ptr<Backend> backend) {
  const auto start_time = Monitor::Clock::now();
  check_ranges(request, options);
  if (ranks.several()) prepare_shard(request, options, ranks);
  auto state = std::make_shared<SolutionState>();
  const Warn warn = warner_of(*state, options);
  if (!backend) backend = open_device(request, options, ranks, warn);
  settle_support(request, options, *backend, warn);
  if (SolvedState moved = solve_if_far_apart(request, options, backend, state->summary.warnings))
    return moved;
  if (request.cross_validation)
    return cross_validate(request, options, backend, state->summary.warnings, start_time);
  if (request.free_support) return move_support(request, options, backend, state->summary.warnings);
  state->backend = std::move(backend);
  if (finds_own_atoms(request)) return solve_for_atoms(state, request, options, start_time, warn);
  // Maximum likelihood's own atoms are no start for a grid.
  if (request.has_own_support && request.given.noise && options.warm_start &&
      std::ssize(options.warm_start->b) != request.given.support.points.rows()) {
    Options cold = options;
    cold.warm_start.reset();
    return PreparedSolve(state, request, cold, start_time, ranks).finish();
  }
  return PreparedSolve(state, request, options, start_time, ranks).finish();
}

}  // namespace

PreparedSolve::PreparedSolve(SolvedState state, const Request& request, const Options& options,
                             Monitor::Clock::time_point start_time, const Ranks& ranks)
    : state_(std::move(state)),
      request_(&request),
      options_(&options),
      start_time_(start_time),
      intake_(take_request(*state_, request, options, ranks)),
      settings_(settings_of(request, options, *intake_)) {}

SolvedState PreparedSolve::finish(const HeadStart& head_start) {
  const Request& request = *request_;
  const Options& options = *options_;
  SolutionState& state = *state_;
  Intake& intake = *intake_;
  const Warn warn = warner_of(state, options);
  Monitor monitor(options.stop,
                  intake.unbalance ? with_callers_objective(options.on_progress, *intake.unbalance)
                                   : options.on_progress,
                  settings_.tolerance, start_time_, problem().ranks);
  monitor.weigh_by([&state](const Vec& psi) { return weights_in_progress(state, psi); });
  monitor.counts() = head_start.work;
  if (!request.times_callback) monitor.leave_callback_untimed();
  settle_forbidden_pairs(intake, monitor, warn);
  Checkpointer checkpoints = open_checkpoints(state, request, options, warn);
  give_advice(problem(), request, options, warn);
  const Method method =
      state.streamed ? Sinkhorn{} : arrange_points(intake, options, settings_, monitor);

  measure_costs_for_proof(intake, method, settings_, monitor);
  DualPoint start = take_warm_start(state, options.warm_start);
  if (!head_start.psi.empty()) {
    start.psi =
        intake.support_placement.from_caller(Vec::from_host(*state.backend, head_start.psi));
    settings_.tries_start = true;
    // One sweep is expected to end it, which floats could not prove.
    if (settings_.precision == Precision::automatic) settings_.precision = Precision::f64;
  }
  checkpoints.load([&start](Archive& archive) {
    start = {};
    archive.on_support("psi", start.psi);
  });
  state.summary.method =
      run_solver(state, request, method, std::move(start), {settings_, monitor, checkpoints, warn});
  summarise(state, options.stop.tolerance ? settings_ : within_reach(settings_, state.fit),
            monitor);
  return state_;
}

SolvedState PreparedSolve::adopt(const std::vector<double>& masses, Fit found,
                                 const SolverSettings& settings, Monitor& monitor) {
  SolutionState& state = *state_;
  monitor.stop_polling();
  merge_observations(*intake_);
  agree_on_extent(intake_->problem);
  const Vec a = Ratios::of(problem(), monitor).value().softmin({components_of(problem()), masses});
  // The bound on the minimum still holds for points that were rounded on their way here.
  const double objective = problem().epsilon * weighted_sum(problem().source.weights, a);
  const double loss = std::max(0.0, objective - found.objective);
  state.fit = std::move(found);
  Fit& fit = state.fit;
  fit.point = point_of_masses(problem(), masses, a);
  fit.objective = objective;
  fit.error += loss / problem().epsilon;
  fit.objective_error += loss;
  fit.swept = true;
  if (fit.status == Status::converged && !fit.meets(settings)) fit.status = Status::stalled;
  state.summary.method = "newton";
  summarise(state, options_->stop.tolerance ? settings : within_reach(settings, fit), monitor);
  return state_;
}

SolvedState solve_to_state(Request request, const Options& options,
                           std::shared_ptr<Backend> backend) {
  const Ranks ranks(options.communicator);
  return ranks.together([&] {
    SolvedState state = solve_on(ranks, request, options, std::move(backend));
    state->backend->release_resources();
    return state;
  });
}

}  // namespace sower
