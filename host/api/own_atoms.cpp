#include "host/api/own_atoms.hpp"

#include "host/api/advice.hpp"
#include "host/api/arrangement.hpp"
#include "host/api/choices.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/solution_state.hpp"
#include "host/solvers/atoms/atoms.hpp"

namespace sower {
namespace {

/// The observations, beside a support of one point that stands for the atoms to come.
Intake take_observations(Backend& backend, Given given) {
  const Index dimension = std::max<Index>(1, given.sources[0].points.columns());
  given.support.points = {std::vector<double>(dimension), dimension};
  given.has_found_support = true;
  Intake intake = take_in(backend, given);
  intake.problem.epsilon = intake.noise->epsilon();
  intake.problem.eta = 0;
  merge_observations(intake);
  return intake;
}

Vec start_of(const Intake& intake, const std::optional<Potentials>& start, Index rows) {
  if (!start || start->a.empty()) return {};
  if (std::ssize(start->a) != rows) {
    refuse(FieldName("warm_start"), " has ", start->a.size(),
           " potentials for the source; it needs ", rows, ", one for each point");
  }
  return intake.source_placement.from_caller(Vec::from_host(intake.problem.backend(), start->a));
}

/// In the caller's coordinates and in a grid's order, with one atom in each place.
PointSet in_callers_terms(PointSet atoms, const Intake& intake) {
  for (Index j = 0; intake.embedding && j < atoms.count(); ++j)
    intake.embedding->restore(&atoms.points(j, 0));
  atoms = atoms.rows(grid_order(atoms.points));
  for (Index j = 1; j < atoms.count(); ++j) {
    if (atoms.points.row(j) == atoms.points.row(j - 1))
      atoms.weights[j] += std::exchange(atoms.weights[j - 1], 0);
  }
  return thinned(atoms, atoms.count());
}

}  // namespace

SolvedState solve_for_atoms(const SolvedState& state, const Request& request,
                            const Options& options, Monitor::Clock::time_point start_time,
                            const Warn& warn) {
  Backend& backend = *state->backend;
  const SolverSettings settings{.tolerance = choose_tolerance(request, options, 0),
                                .certify = options.certify,
                                .seed = seed_of(options.method)};
  Monitor monitor(options.stop, options.on_progress, settings.tolerance, start_time);
  FoundAtoms found;
  {
    const Intake intake = take_observations(backend, request.given);
    const Index rows = request.given.sources[0].points.rows();
    const CallersView view{intake.problem, intake.source_placement, intake.support_placement, rows,
                           1};
    Checkpointer checkpoints =
        options.checkpoint
            ? Checkpointer(*options.checkpoint, fingerprint_of(request, backend), view, warn)
            : Checkpointer();
    warn_of_idle_method(false, options.method, warn);
    found = find_atoms(intake.problem, start_of(intake, options.warm_start, rows),
                       {settings, monitor, checkpoints, warn});
    found.atoms = in_callers_terms(std::move(found.atoms), intake);
  }
  if (options.certify && !found.fit.certified && found.fit.status == Status::converged) {
    warn(
        Message(FieldName("certify"), " found no proof over the whole space, so the error is the ",
                "highest that a search found. A proof needs at most three dimensions, no row that ",
                "is exact in only some, and a tolerance well above rounding"));
  }
  Request on_atoms = request;
  on_atoms.given.support.points = as_matrix(found.atoms.points);
  on_atoms.given.has_found_support = true;
  Options cold = options;
  cold.warm_start.reset();
  const Eigen::VectorXd& masses = found.atoms.weights;
  return PreparedSolve(state, on_atoms, cold, start_time)
      .adopt({masses.begin(), masses.end()}, std::move(found.fit), settings, monitor);
}

}  // namespace sower
