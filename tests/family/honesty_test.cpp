// A barycenter or a mixture that says `converged` on an estimate is within three tolerances.

#include "bench/problems/awkward_problems.hpp"
#include "host/api/solve.hpp"
#include "kernels/devices.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

/// The awkward problem as a barycenter with a second input, or as a mixture of slabs.
Request awkward_request(std::uint64_t seed, std::size_t points) {
  const EstimateProblem base = problems::awkward_problem(seed, points).problem;
  if (seed % 2 == 0) {
    // The seeds' cycle of costs and dimensions is 45 long.
    const Measure second = problems::awkward_problem(seed + 45, points / 2).problem.source;
    return request_of(BarycenterProblem{
        {base.source, second}, {2, 1}, base.prior, base.cost, base.epsilon, base.eta});
  }
  std::vector<std::int64_t> labels(base.prior.points.rows());
  for (std::int64_t j = 0; j < std::ssize(labels); ++j) {
    labels[j] = (base.prior.points(j, 0) > base.prior.points(0, 0) ? 1 : 0) + 2 * (j % 2);
  }
  return request_of(
      MixtureProblem{base.source, base.prior, labels, base.cost, base.epsilon, base.eta});
}

void audit(const Method& method, std::size_t points, double tolerance) {
  int estimated = 0;
  constexpr int kProblems = 30;
  for (std::uint64_t seed = 0; seed < kProblems; ++seed) {
    Request request = awkward_request(seed, points);
    const Solution truth =
        solve(request, {Sinkhorn{}, {.tolerance = tolerance / 300, .max_iterations = 400}},
              kernels::make_cpu_backend(0));
    if (!truth.summary().converged()) continue;
    request.exact_checks = false;
    Stop stop{.tolerance = tolerance, .max_samples = static_cast<std::int64_t>(points) << 16};
    if (!std::holds_alternative<Sgd>(method)) stop.max_iterations = 400;
    const Solution fit = solve(request, {method, stop}, kernels::make_cpu_backend(0));
    if (!fit.summary().converged()) continue;
    estimated += fit.summary().certified ? 0 : 1;
    EXPECT_LE(kl_divergence(truth.weights(), fit.weights()),
              (fit.summary().certified ? 1.2 : 3) * tolerance)
        << "seed " << seed;
  }
  EXPECT_GE(estimated, kProblems / 2);
}

TEST(FamilyHonesty, Sinkhorn) { audit(Sinkhorn{}, 300, 1e-4); }
TEST(FamilyHonesty, Multiscale) { audit(Multiscale{}, 2000, 1e-2); }
TEST(FamilyHonesty, Sgd) { audit(Sgd{}, 128, 2e-2); }

}  // namespace
}  // namespace sower::tests
