#include "bench/problems/honesty.hpp"

#include "bench/problems/awkward_problems.hpp"
#include "host/api/solve.hpp"
#include "kernels/devices.hpp"

namespace sower::problems {
namespace {

/// A sweep's certificate is the error of the plan that it starts from.
double transport_error(const TransportProblem& problem, const Solution& fit) {
  return transport(problem, {.method = Sinkhorn{},
                             .stop = {.max_iterations = 1},
                             .device = Device::cpu(),
                             .precision = Precision::f64,
                             .warm_start = fit.potentials()})
      .summary()
      .error;
}

}  // namespace

std::vector<Tally> run_audit(const Audit& audit) {
  std::vector<Tally> tallies;
  tallies.reserve(audit.tolerances.size());
  for (const double tolerance : audit.tolerances) tallies.push_back({tolerance});
  for (std::uint64_t seed = audit.first_seed; seed < audit.first_seed + audit.problems; ++seed) {
    KnownProblem known = awkward_problem(seed, audit.points);
    if (!audit.transport) known = with_answer(known.name, known.problem, {1e-8});
    const EstimateProblem& problem = known.problem;
    const TransportProblem balanced{problem.source, problem.prior, problem.cost, problem.epsilon};
    for (Tally& tally : tallies) {
      const auto* sgd = std::get_if<Sgd>(&audit.method);
      Stop stop{.tolerance = tally.tolerance};
      if (sgd == nullptr) {
        stop.max_iterations = 300;
      } else {
        stop.max_samples = static_cast<std::int64_t>(audit.points) << (sgd->block == 1 ? 15 : 11);
      }
      Request request = audit.transport ? request_of(balanced) : request_of(problem);
      request.exact_checks = false;
      const Solution fit = solve(request, {audit.method, stop}, kernels::make_cpu_backend(0));
      ++tally.runs;
      if (!fit.summary().converged()) continue;
      ++tally.converged;
      if (fit.summary().certified) continue;
      ++tally.estimated;
      const double error = audit.transport ? transport_error(balanced, fit) : known.error_of(fit);
      if (error <= tally.worst * tally.tolerance) continue;
      tally.worst = error / tally.tolerance;
      tally.worst_name = known.name;
    }
  }
  return tallies;
}

}  // namespace sower::problems
