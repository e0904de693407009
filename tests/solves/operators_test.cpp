// Whole solves through the gridded, sparse and stored operators, against plain dense sweeps.

#include "host/api/solve.hpp"
#include "kernels/devices.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <atomic>
#include <numeric>

namespace sower::tests {
namespace {

Options sweeps_to(double tolerance) {
  return {.method = Sinkhorn{}, .stop = {.tolerance = tolerance}, .device = Device::cpu()};
}

Options plain_sweeps_to(double tolerance) {
  Options options = sweeps_to(tolerance);
  options.method = Sinkhorn{false};
  options.memory_budget = 0;
  return options;
}

/// Standard Gaussians, about centres that lie 12 apart in a row.
Measure gaussian_clusters(std::size_t count, int dimension, int clusters, Random& random) {
  Table points(count, std::vector<double>(dimension));
  for (std::vector<double>& point : points) {
    for (double& value : point) value = random.normal();
    point[0] += 12 * std::floor(clusters * random.uniform());
  }
  return {points};
}

double passes_of(const Solution& fit, std::size_t rows, std::size_t columns) {
  return static_cast<double>(fit.summary().pair_evaluations) / static_cast<double>(rows * columns);
}

/// The proof is checked by the dense plan of the potentials, which shares no code with it.
void expect_proven_transport(const Solution& fit, const TransportProblem& problem) {
  const Summary& summary = fit.summary();
  ASSERT_TRUE(summary.converged() && summary.certified) << name(summary.status);
  const Table costs =
      cost_table(problem.source.points, problem.target.points, std::get<Metric>(problem.cost));
  const std::vector<double> target = normalised(problem.target.weights, costs[0].size());
  const Table plan =
      plan_of(fit.potentials(), costs, normalised(problem.source.weights, costs.size()), target,
              summary.epsilon);
  EXPECT_LE(kl_divergence(column_sums(plan), target), summary.tolerance);
  EXPECT_LE(l1_distance(rows_of(fit.plan().dense()), plan), 1e-3);
}

TEST(SparseSolves, ASharpMinibatchTakesAFewPasses) {
  Random random(1);
  const TransportProblem problem{gaussian_clusters(256, 784, 1, random),
                                 gaussian_clusters(256, 784, 1, random), Metric::sqeuclidean, 0.1};
  const Solution fit = transport(problem, sweeps_to(1e-8));
  expect_proven_transport(fit, problem);
  EXPECT_LT(passes_of(fit, 256, 256), 150);
}

TEST(SparseSolves, MassCrossesGapsThatNoKeptPairSpansAtFirst) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::manhattan}) {
    Random random(2);
    const TransportProblem problem{gaussian_clusters(500, 20, 5, random),
                                   gaussian_clusters(400, 20, 5, random), metric, 0.05};
    const Solution fit = transport(problem, sweeps_to(1e-8));
    expect_proven_transport(fit, problem);
    EXPECT_LT(fit.summary().iterations, 100);
  }
}

// Each gap is thousands of epsilons wide, and the clusters' masses differ.
TEST(SparseSolves, GiveWayToTheCorrectionWhereGapsAreWide) {
  Random random(9);
  const Table centres = rows_of(gaussian_clusters(15, 10, 1, random).points);
  const auto heaps = [&]() -> Measure {
    Table points = rows_of(gaussian_clusters(600, 10, 1, random).points);
    for (std::vector<double>& point : points) {
      const std::vector<double>& centre = centres[static_cast<std::size_t>(15 * random.uniform())];
      for (int k = 0; k < 10; ++k) point[k] += 60 * centre[k];
    }
    return {points};
  };
  const TransportProblem problem{heaps(), heaps(), Metric::sqeuclidean, 2};
  const Solution fit = transport(problem, sweeps_to(1e-10));
  expect_proven_transport(fit, problem);
  EXPECT_LE(fit.summary().iterations, 40);
}

// The last level leaves the potentials hundreds of epsilons off.
TEST(SparseSolves, ARoughLevelIsTakenUpAtALargerEpsilon) {
  Random random(8);
  const TransportProblem problem{gaussian_clusters(4096, 8, 1, random),
                                 gaussian_clusters(4096, 8, 1, random), Metric::sqeuclidean, 0.004};
  const Summary summary =
      transport(problem, {Multiscale{}, {.tolerance = 1e-4}, Device::cpu()}).summary();
  EXPECT_TRUE(summary.converged() && summary.certified);
  EXPECT_LT(summary.pair_evaluations, 12 * 4096 * 4096);
}

TEST(SparseSolves, TheEstimatorInManyDimensionsWithPointsOfNoWeight) {
  Random random(3);
  EstimateProblem problem{gaussian_clusters(1500, 64, 1, random),
                          gaussian_clusters(1500, 64, 1, random), Metric::sqeuclidean, 0.3, 3};
  std::vector<double> weights(1500, 1);
  for (std::size_t k = 0; k < weights.size(); k += 9) weights[k] = 0;
  problem.source.weights = problem.prior.weights = weights;
  const Solution fit = estimate(problem, sweeps_to(1e-8));
  const Solution plain = estimate(problem, plain_sweeps_to(1e-14));
  EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
  EXPECT_LE(kl_divergence(plain.weights(), fit.weights()), fit.summary().error);
  EXPECT_LT(passes_of(fit, 1500, 1500), passes_of(plain, 1500, 1500) / 5);
}

TEST(MemoryBudget, IsKeptAndChangesOnlyTheTime) {
  Random random(4);
  constexpr std::int64_t kMatrixBytes = std::int64_t{8} * 700 * 700;
  TransportProblem problem{gaussian_clusters(700, 40, 1, random),
                           gaussian_clusters(700, 40, 1, random), Metric::sqeuclidean};
  struct Spent {
    std::int64_t bytes;
    std::int64_t pairs;
  };
  const auto spent_with = [&problem](std::int64_t budget) {
    const std::shared_ptr<kernels::Backend> backend = kernels::make_cpu_backend(2);
    Options options = sweeps_to(1e-13);
    options.memory_budget = budget;
    const Solution fit = solve(request_of(problem), options, backend);
    const auto peak = static_cast<std::int64_t>(backend->peak_bytes());
    expect_proven_transport(fit, problem);
    return Spent{peak, fit.summary().pair_evaluations};
  };
  for (const bool is_sharp : {false, true}) {
    problem.epsilon = is_sharp ? 0.5 : 20;
    const Spent none = spent_with(0);
    EXPECT_LE(spent_with(kMatrixBytes / 4).bytes, none.bytes + kMatrixBytes / 4);
    const Spent ample = spent_with(2 * kMatrixBytes);
    EXPECT_LE(ample.bytes, none.bytes + 2 * kMatrixBytes);
    if (is_sharp) {
      EXPECT_LT(ample.pairs, none.pairs / 2);
    } else {
      EXPECT_GE(ample.bytes, kMatrixBytes) << "nothing was stored";
    }
  }
  EXPECT_THAT([] { estimate(base_case(), {.memory_budget = -1}); },
              is_refused_with("memory_budget is -1"));
}

TEST(MemoryBudget, SparesAFunctorItsCallsInEverySweepButTheFirst) {
  struct Counting {
    std::atomic<std::int64_t>* calls;
    double operator()(const double* x, const double* y, int /*dimension*/) const {
      ++*calls;
      return x[0] > 0.9 && y[0] < 0.1 ? HUGE_VAL : std::abs(x[0] - y[0]);
    }
  };
  std::atomic<std::int64_t> calls = 0;
  EstimateProblem problem = random_problem(900, 400, 1, 0.01, 0.2);
  problem.cost = custom_cost(Counting{&calls});
  const Solution fit = estimate(problem, sweeps_to(1e-12));
  EXPECT_GE(fit.summary().iterations, 10);
  EXPECT_LT(calls, 4 * 900 * 400);
  EXPECT_LE(kl_divergence(estimate(problem, plain_sweeps_to(1e-16)).weights(), fit.weights()),
            1e-12);
}

TEST(GriddedSolves, AProofWithOutliersTakesLessThanAPassAndServesThePlan) {
  constexpr std::size_t kPoints = 12000;
  Random random(5);
  const EstimateProblem problem{two_clusters(kPoints, 3, random), two_clusters(kPoints, 2, random),
                                Metric::sqeuclidean, 0.01, 0.02};
  const Solution fit = estimate(problem, sweeps_to(1e-8));
  const Solution plain = estimate(problem, plain_sweeps_to(1e-13));
  EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
  EXPECT_LE(kl_divergence(plain.weights(), fit.weights()), fit.summary().error);
  EXPECT_NEAR(fit.summary().objective, plain.summary().objective,
              fit.summary().objective_error + plain.summary().objective_error);
  EXPECT_LT(passes_of(fit, kPoints, kPoints), 2);
  EXPECT_LE(
      l1_distance(rows_of(fit.plan().barycentric_map()), rows_of(plain.plan().barycentric_map())),
      1e-4 * kPoints);
}

// Its terms are 10,000 times its value, so they need far less slack than the tolerance allows.
TEST(GriddedSolves, TheDivergenceOfCloudsThatNearlyMeet) {
  Random random(8);
  const Measure source = gaussian_clusters(12000, 2, 2, random);
  Table moved = rows_of(source.points);
  for (std::vector<double>& point : moved) point[1] += 0.02;
  const Divergence found =
      sinkhorn_divergence({source, {moved}, Metric::sqeuclidean, 4.0}, {.device = Device::cpu()});
  EXPECT_TRUE(found.converged());
  // That of a translate is the cost of the step.
  EXPECT_NEAR(found.value, 0.02 * 0.02, 0.01 * found.value);
}

TEST(GriddedSolves, ABarycenterOfClouds) {
  Random random(6);
  const BarycenterProblem problem{
      .sources = {random_measure(5000, 2, random), gaussian_clusters(4000, 2, 1, random)},
      .prior = random_measure(4000, 2, random),
      .epsilon = 0.1};
  const Solution fit = barycenter(problem, sweeps_to(1e-6));
  const Solution plain = barycenter(problem, plain_sweeps_to(1e-8));
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_LE(kl_divergence(plain.weights(), fit.weights()), 1e-6);
  EXPECT_LT(fit.summary().pair_evaluations, plain.summary().pair_evaluations / 2);
}

TEST(GriddedSolves, ADeconvolutionsGapHoldsOverTheWholeSupport) {
  constexpr double kSigma = 0.5;
  Random random(7);
  const Measure observed = gaussian_clusters(6000, 1, 2, random);
  std::vector<double> atoms(1500);
  for (double& atom : atoms) atom = 20 * random.uniform() - 4;
  const Matrix support(atoms, 1);
  const Deconvolution fit = deconvolve({observed, kSigma, {support}},
                                       {.stop = {.tolerance = 1e-7}, .device = Device::cpu()});
  ASSERT_TRUE(fit.summary().converged() && fit.summary().certified);
  std::vector<double> slopes(atoms.size());
  for (std::vector<double>& row : cost_table(observed.points, support)) {
    for (double& cost : row) cost = std::exp(-cost / (2 * kSigma * kSigma));
    const double likelihood =
        std::inner_product(row.begin(), row.end(), fit.weights().begin(), 0.0);
    for (std::size_t j = 0; j < row.size(); ++j) slopes[j] += row[j] / likelihood / 6000;
  }
  EXPECT_LE(std::log(std::ranges::max(slopes)), fit.summary().error);
}

}  // namespace
}  // namespace sower::tests
