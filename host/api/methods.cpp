#include "host/api/methods.hpp"

#include "host/api/choices.hpp"
#include "host/api/method_choice.hpp"
#include "host/marginals/dual.hpp"
#include "host/plans/blurred_objective.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/likelihood/newton.hpp"
#include "host/solvers/multiscale/multiscale.hpp"
#include "host/solvers/sgd/sgd.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"
#include "host/solvers/stream/chunks.hpp"
#include "host/solvers/stream/draws.hpp"
#include "host/solvers/stream/semi_discrete.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

Fit solve_stream(const Intake& intake, const std::variant<Draws, Chunks>& stream, Vec start,
                 const SolveContext& solve) {
  if (const auto* draws = std::get_if<Draws>(&stream)) {
    const auto draw = [&](Index count) {
      return take_more(intake, {draws->draw(count)}, FieldName("drawn")).cloud;
    };
    const auto solver =
        intake.problem.marginal->is_fixed() ? solve_semi_discrete : solve_from_draws;
    return solver(intake.problem, draw, std::move(start), solve);
  }
  const auto& chunks = std::get<Chunks>(stream);
  const auto read = [&](Index index) {
    return take_more(intake, chunks.read(index), FieldName("chunks").item(index));
  };
  return solve_from_chunks(intake.problem, chunks.count, read, std::move(start), solve);
}

/// For sweeps that stalled only because epsilon's rounding hides their objective.
void rescue_objective(const Problem& problem, const SolveContext& solve, Fit& fit) {
  if (fit.status != Status::stalled || !fit.swept || !is_blurred_transport(problem)) return;
  try {
    refine_blurred_objective(problem, fit, solve.monitor);
    if (fit.meets(solve.settings)) fit.status = Status::converged;
  } catch (const Interrupted& interruption) {
    fit.status = interruption.status;
  }
}

/// Sweeps go on from `start`, or from coarse levels.
std::string solve_exactly(const Problem& problem, bool by_levels, Vec start, SolveContext solve,
                          Fit& fit) {
  solve.settings.may_estimate |= (by_levels || solve.settings.yields_to_sweeps) &&
                                 !solve.settings.certify && problem.pairs() > kMostPairsOfSmall;
  fit = by_levels ? solve_by_multiscale(problem, std::move(start), solve)
                  : solve_by_sinkhorn(problem, std::move(start), solve);
  rescue_objective(problem, solve, fit);
  return by_levels ? "multiscale" : "sinkhorn";
}

/// Where sweeps have vouched for sgd's psi, one more pass takes the noise out of its `a`.
void settle_rows(const Problem& problem, const SolveContext& solve, Fit& fit) {
  const Passes passes(problem,
                      {problem.epsilon, Arithmetic::f64,
                       problem.marginal->slack_for(problem, solve.settings.tolerance)},
                      solve.monitor);
  const Vec log_nu = log_target(problem, fit.point.psi);
  try {
    fit.point.a =
        passes
            .onto_source(problem.source, problem.support, {log_nu, fit.point.psi, problem.epsilon})
            .values;
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the result stands as it is
  }
}

/// Samples neither carry a small mass across a gap nor notice it. So where no prior bounds its
/// cost, another method has the last word on sgd's result, and replaces one that it shows wrong.
std::string confirm_samples(const Problem& problem, const SolveContext& solve, Fit& fit) {
  // The reference's own error, as a share of the tolerance.
  constexpr double kShareOfReference = 0.1;
  // Beyond this share of the objective, the plan's cost is wrong too.
  constexpr double kMostObjectiveChange = 0.01;
  Checkpointer none;
  SolveContext check{solve.settings, solve.monitor, none, solve.warn};
  check.settings.tolerance *= kShareOfReference;
  check.settings.may_estimate = !solve.settings.certify && !fit.certified;
  const bool by_levels =
      problem.source.ordered && !fit.certified &&
      std::holds_alternative<Multiscale>(method_by_size(problem, Auto{}, check.settings.tolerance));
  Fit reference;
  std::string name = solve_exactly(problem, by_levels, fit.point.psi.clone(), check, reference);
  if (reference.status != Status::converged) {
    fit.status = reference.status;
    return "sgd";
  }
  const double apart =
      divergence(log_answer(problem, reference.point.psi), log_answer(problem, fit.point.psi));
  const double change = std::abs(reference.objective - fit.objective);
  if (apart > solve.settings.tolerance ||
      change > kMostObjectiveChange * (std::abs(reference.objective) + problem.epsilon)) {
    solve.warn(Message("sgd had not moved all the mass that must go far, so ", name,
                       " finished the solve; ", FieldName("method").set_to("auto"),
                       " would be quicker"));
    fit = std::move(reference);
    return name;
  }
  fit.error = std::max(fit.error, apart);
  fit.objective = reference.objective;
  fit.objective_error = reference.objective_error;
  fit.certified = fit.certified && reference.certified;
  if (reference.swept) settle_rows(problem, solve, fit);
  return "sgd";
}

}  // namespace

std::string run_solver(detail::SolutionState& state, const Request& request, const Method& method,
                       DualPoint start, const SolveContext& solve) {
  const Problem& problem = state.intake->problem;
  Fit& fit = state.fit;
  if (request.stream != nullptr) {
    fit = solve_stream(*state.intake, *request.stream, std::move(start.psi), solve);
    return "stream";
  }
  if (problem.eta == 0) {
    fit = solve_by_newton(problem, start.psi, solve);
    return "newton";
  }
  if (const auto* sgd = std::get_if<Sgd>(&method)) {
    const bool stiff = is_stiff(problem, problem.epsilon);
    SolveContext sampling = solve;
    if (stiff) sampling.settings.objective = {};
    fit = solve_by_sgd(problem, *sgd, std::move(start), sampling);
    const bool doubted =
        !fit.meets(solve.settings) || (problem.marginal->couples_columns() && !fit.certified);
    if (stiff && doubted && fit.status == Status::converged && solve.settings.exact_checks)
      return confirm_samples(problem, solve, fit);
    if (fit.certified && fit.status == Status::converged && !problem.marginal->judges_plan())
      settle_rows(problem, solve, fit);
    if (!solve.settings.yields_to_sweeps || fit.status != Status::stalled) return "sgd";
    start = std::move(fit.point);
  }
  return solve_exactly(problem, std::holds_alternative<Multiscale>(method), std::move(start.psi),
                       solve, fit);
}

}  // namespace sower
