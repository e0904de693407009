// Whole solves of each method, cost and option, against the dense oracle.

#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <cfloat>
#include <future>

namespace sower::tests {
namespace {

class Solves : public OnBackend {
 protected:
  static void expect_answer(const Solution& fit, const DenseAnswer& exact) {
    const Summary& summary = fit.summary();
    EXPECT_EQ(name(summary.status), "converged");
    EXPECT_LE(kl_divergence(exact.weights, fit.weights()),
              (summary.certified ? 1 : 3) * summary.tolerance);
    const double scale = summary.epsilon + (std::isinf(summary.eta) ? 0 : summary.eta);
    EXPECT_NEAR(summary.objective, exact.objective,
                scale * std::max(100 * summary.tolerance, 1e-5));
  }

  static void expect_map(const Solution& fit, const DenseAnswer& exact, const Matrix& support,
                         double tolerance) {
    const Table map = rows_of(fit.plan().barycentric_map());
    const Table points = rows_of(support);
    ASSERT_EQ(map.size(), exact.plan.size());
    for (std::size_t i = 0; i < map.size(); ++i) {
      std::vector<double> expected(support.columns());
      const double mass = column_sums(rows_of(Matrix(exact.plan[i], 1))).front();
      for (std::size_t j = 0; j < points.size() && mass > 0; ++j) {
        for (std::size_t k = 0; k < expected.size(); ++k) {
          expected[k] += exact.plan[i][j] / mass * points[j][k];
        }
      }
      if (mass > 0) {
        ASSERT_LE(l1_distance(map[i], expected), tolerance) << "row " << i;
      }
    }
  }

  static void expect_parts(const Solution& fit, const DenseAnswer& exact, double tolerance) {
    const ObjectiveParts parts = fit.objective_parts();
    const double epsilon = fit.summary().epsilon;
    EXPECT_NEAR(parts.transport_cost / epsilon, exact.parts.transport_cost / epsilon, tolerance);
    EXPECT_NEAR(parts.plan_kl, exact.parts.plan_kl, tolerance);
    EXPECT_NEAR(parts.prior_kl, exact.parts.prior_kl, tolerance);
  }
};
SOWER_RUN_ON(Solves, shipped_backends());

TEST_P(Solves, EveryMetric) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                              Metric::cosine, Metric::haversine}) {
    SCOPED_TRACE(static_cast<int>(metric));
    const bool geographic = metric == Metric::haversine;
    const double epsilon = geographic ? 10 : 0.1;
    EstimateProblem problem = random_problem(150, 131, geographic ? 2 : 5, epsilon, 3 * epsilon);
    problem.cost = metric;
    const DenseAnswer exact = solve_densely(problem);
    const Solution fit = estimate(problem);
    expect_answer(fit, exact);
    expect_map(fit, exact, problem.prior.points, 1e-4);
    expect_parts(fit, exact, 1e-4);
    expect_answer(estimate(problem, {.method = Sgd{}, .stop = {.tolerance = 1e-2}}), exact);
  }
}

TEST_P(Solves, EveryEtaAndTransport) {
  for (const double ratio : {0.05, 0.5, 1.0, 1.001, 20.0, 1e4, HUGE_VAL}) {
    SCOPED_TRACE(ratio);
    const EstimateProblem problem = random_problem(40, 30, 2, 0.02, 0.02 * ratio);
    expect_answer(std::isinf(ratio) ? transport(as_transport(problem)) : estimate(problem),
                  solve_densely(problem));
  }
}

TEST_P(Solves, TransportAtATinyEpsilonIsTheSortedMatching) {
  const Matrix source{{0.9}, {0.1}, {0.5}, {0.3}};
  const Matrix target{{2.0}, {1.0}, {4.0}, {3.0}};
  const Solution fit = transport({.source = {source}, .target = {target}, .epsilon = 1e-4},
                                 {.stop = {.tolerance = 1e-7}});
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_NEAR(fit.summary().objective, (0.81 + 2.89 + 6.25 + 9.61) / 4 + 1e-4 * std::log(4), 1e-6);
  EXPECT_NEAR(fit.plan().barycentric_map()(3, 0), 2, 5e-3);
}

TEST_P(Solves, FloatInputsAndFloatArithmetic) {
  const EstimateProblem doubles = random_problem(140, 150, 3, 0.05, 0.1);
  const auto narrowed = [](const Matrix& points) {
    const auto* values = static_cast<const double*>(points.data());
    return Matrix(std::vector<float>(values, values + 3 * points.rows()), 3);
  };
  EstimateProblem problem = doubles;
  problem.source.points = narrowed(doubles.source.points);
  problem.prior.points = narrowed(doubles.prior.points);
  const DenseAnswer exact = solve_densely(problem);
  const Solution fit =
      estimate(problem, {.stop = {.tolerance = 1e-6}, .precision = Precision::f32});
  expect_answer(fit, exact);
  EXPECT_EQ(fit.summary().precision, Precision::f32);

  const Solution beyond =
      estimate(problem, {.stop = {.tolerance = 1e-18}, .precision = Precision::f32});
  EXPECT_EQ(beyond.summary().status, Status::stalled);
  EXPECT_GE(beyond.summary().error, kl_divergence(exact.weights, beyond.weights()));
}

TEST_P(Solves, FunctorsOfPointsAndOfIndices) {
  EstimateProblem problem = random_problem(70, 50, 2, 0.1, 0.2);
  DenseAnswer exact = solve_densely(problem);
  problem.cost = squared_distance_functor();
  const Options sgd{.method = Sgd{}, .stop = {.tolerance = 1e-2}};
  expect_answer(estimate(problem), exact);
  expect_answer(estimate(problem, sgd), exact);

  Table costs(70, std::vector<double>(50));
  for (int i = 0; i < 70; ++i) {
    for (int j = 0; j < 50; ++j) costs[i][j] = index_cost(i, j);
  }
  problem.cost = CostMatrix{costs};
  exact = solve_densely(problem);
  for (const Cost& cost : {Cost{CostMatrix{costs}}, Cost{index_functor()}}) {
    problem.cost = cost;
    expect_answer(estimate(problem, sgd), exact);
    expect_map(estimate(problem), exact, problem.prior.points, 1e-4);
    expect_parts(estimate(problem), exact, 1e-4);
  }
}

TEST_P(Solves, GridsOfAnyShapeWithZeros) {
  for (const auto& [from, to] : {std::pair<std::vector<int>, std::vector<int>>{{19, 23}, {17, 13}},
                                 {{5, 9, 7}, {8, 1, 31}}}) {
    Random random(2);
    EstimateProblem problem{
        .source = {grid_points(from)}, .prior = {grid_points(to)}, .epsilon = 0.02, .eta = 0.05};
    for (Measure* side : {&problem.source, &problem.prior}) {
      std::vector<double> weights = problems::uniform_cube(side->points.rows(), 1, random);
      for (double& weight : weights) weight = weight < 0.4 ? 0 : weight;
      std::fill_n(weights.begin(), 60, 0);
      side->weights = weights;
    }
    const DenseAnswer exact = solve_densely(problem);
    const Solution fit = estimate(problem);
    expect_answer(fit, exact);
    expect_map(fit, exact, problem.prior.points, 1e-4);
    expect_parts(fit, exact, 1e-4);
    EXPECT_LT(fit.summary().pair_evaluations / fit.summary().iterations,
              problem.source.points.rows() * problem.prior.points.rows() / 2);
  }
}

TEST_P(Solves, SkippingTilesKeepsTheAnswerAndTheCertificate) {
  if (is_slow()) GTEST_SKIP() << "the conformance suite covers skipping here";
  const EstimateProblem problem = random_problem(5000, 4500, 2, 2e-4, 4e-4);
  const Solution dense =
      estimate(problem, {.method = Sinkhorn{.skip_tiles = false}, .stop = {.tolerance = 1e-13}});
  const Solution sparse = estimate(problem, {.method = Sinkhorn{}, .stop = {.tolerance = 1e-8}});
  ASSERT_TRUE(dense.summary().converged() && sparse.summary().converged());
  EXPECT_TRUE(sparse.summary().certified);
  EXPECT_LE(kl_divergence(dense.weights(), sparse.weights()), sparse.summary().error + 1e-11);
  EXPECT_LT(sparse.summary().pair_evaluations / sparse.summary().iterations, 5000 * 4500);
}

TEST_P(Solves, MultiscaleGivesPotentialsAMapAndParts) {
  const EstimateProblem problem = random_problem(1500, 1700, 1, 0.05, 0.1);
  const DenseAnswer exact = solve_densely(problem);
  const Solution fit = estimate(problem, {.method = Multiscale{}, .stop = {.tolerance = 1e-4}});
  expect_answer(fit, exact);
  EXPECT_FALSE(fit.summary().certified);
  expect_map(fit, exact, problem.prior.points, 5e-3);
  expect_parts(fit, exact, 1e-2);
  const Table plan = plan_of(
      fit.potentials(), cost_table(problem.source.points, problem.prior.points),
      normalised(problem.source.weights, 1500), normalised(problem.prior.weights, 1700), 0.05);
  EXPECT_LE(kl_divergence(exact.weights, column_sums(plan)), 1e-4);

  const Solution proven =
      estimate(problem, {.method = Multiscale{}, .stop = {.tolerance = 1e-4}, .certify = true});
  expect_answer(proven, exact);
  EXPECT_TRUE(proven.summary().certified);
}

TEST_P(Solves, SgdByEachStep) {
  const EstimateProblem problem = random_problem(6, 5, 2, 0.3, 0.9);
  const DenseAnswer exact = solve_densely(problem);
  for (const Sgd& sgd : {Sgd{}, Sgd{.batch_size = 100, .report_every = 3},
                         Sgd{.step = Step::inverse, .step_scale = 1.5, .batch_size = 1},
                         Sgd{.step = Step::sqrt, .step_scale = 0.05, .batch_size = 4}}) {
    SCOPED_TRACE(static_cast<int>(sgd.step));
    const Solution fit =
        estimate(problem, {.method = sgd, .stop = {.tolerance = is_slow() ? 2e-3 : 1e-4}});
    expect_answer(fit, exact);
    EXPECT_EQ(fit.summary().method, "sgd");
    EXPECT_GT(fit.summary().samples, 0);
  }
}

TEST_P(Solves, SgdSolvesTransport) {
  const EstimateProblem problem = random_problem(24, 20, 2, 0.1, HUGE_VAL);
  expect_answer(transport(as_transport(problem), {.method = Sgd{}}), solve_densely(problem));
}

TEST_P(Solves, AnAdditiveStepThatBlowsUpSaysSoAndStaysFinite) {
  const Solution fit = estimate(
      random_problem(24, 20, 2, 0.01, 0.02),
      {.method = Sgd{.step = Step::inverse, .step_scale = 1e6}, .stop = {.max_samples = 4000}});
  EXPECT_EQ(fit.summary().status, Status::diverged);
  EXPECT_TRUE(std::isfinite(fit.summary().error + fit.summary().objective));
  EXPECT_NEAR(l1_distance(fit.weights(), std::vector<double>(20)), 1, 1e-12);
}

TEST_P(Solves, AWarmStartSavesTheWork) {
  const EstimateProblem problem = random_problem(60, 50, 2, 0.02, 0.4);
  const Solution cold = estimate(problem, {.stop = {.tolerance = 1e-12}});
  const Solution warm = estimate(problem, {.warm_start = cold.potentials()});
  EXPECT_GT(cold.summary().iterations, 5);
  EXPECT_EQ(warm.summary().iterations, 1);
  const Solution sampled = estimate(problem, {.method = Sgd{}, .warm_start = cold.potentials()});
  EXPECT_TRUE(sampled.summary().converged());
  EXPECT_LE(sampled.summary().samples, 64 * 60);
}

TEST_P(Solves, SeparateSolvesRunOnSeparateThreads) {
  std::vector<std::future<void>> solves;
  for (std::uint64_t seed = 1; seed <= 3; ++seed) {
    solves.push_back(std::async(std::launch::async, [seed] {
      const EstimateProblem problem = random_problem(130, 140, 2, 0.05, 0.1, seed);
      expect_answer(estimate(problem), solve_densely(problem));
    }));
  }
  for (std::future<void>& solve : solves) solve.get();
}

TEST_P(Solves, AResultOutlivesTheArraysThatItBorrowed) {
  std::vector<double> points{0, 1};
  std::vector<float> costs{0, 1, 1, 0};
  const Solution fit = estimate({.source = {.weights = {0.8, 0.2}},
                                 .prior = {Matrix::view(points.data(), 2, 1)},
                                 .cost = CostMatrix{Matrix::view(costs.data(), 2, 2)},
                                 .epsilon = 0.5,
                                 .eta = 1});
  std::ranges::fill(points, 7);
  std::ranges::fill(costs, 7);
  EXPECT_EQ(rows_of(fit.support()), Table({{0}, {1}}));
  EXPECT_NEAR(fit.objective_parts().transport_cost, 0.175182, 1e-5);

  const EstimateProblem owning = base_case();
  EXPECT_EQ(estimate(owning).support().data(), owning.prior.points.data());
}

TEST_P(Solves, HugeCostsForbidPairsInTheSolvesOwnCopy) {
  const auto with = [](double marker) { return Matrix{{0, 1, marker}, {marker, 2, 0.5}}; };
  const Matrix marked = with(DBL_MAX);
  const Solution fit = transport({.cost = CostMatrix{marked}});
  const Solution exact = transport({.cost = CostMatrix{with(HUGE_VAL)}});
  EXPECT_EQ(fit.summary().epsilon, exact.summary().epsilon);
  EXPECT_NEAR(fit.objective_parts().transport_cost, 2.0 / 3, 1e-4);
  EXPECT_EQ(marked(0, 2), DBL_MAX);
}

TEST(Cpu, TheSameSeedGivesTheSameBitsOnAnyNumberOfThreads) {
  const EstimateProblem problem = random_problem(5000, 4200, 3, 0.05, 0.1);
  const Stop stop{.tolerance = 1e-3, .max_samples = 400000};
  for (const Method& method : {Method{Sgd{.seed = 3}}, Method{Multiscale{3}}, Method{Sinkhorn{}}}) {
    const auto weights_on = [&](int threads) {
      return estimate(problem, {method, stop, Device::cpu(), Precision::automatic, threads})
          .weights();
    };
    EXPECT_EQ(weights_on(1), weights_on(3)) << method.index();
  }
  EXPECT_NE(estimate(problem, {Sgd{.seed = 3}, stop, Device::cpu()}).weights(),
            estimate(problem, {Sgd{.seed = 4}, stop, Device::cpu()}).weights());
}

TEST(Cpu, AFunctorsExceptionReachesTheCaller) {
  EstimateProblem problem = random_problem(900, 900, 1, 0.1, 0.2);
  problem.cost = custom_cost([](std::int64_t i, std::int64_t /*j*/) {
    if (i == 700) throw std::out_of_range("no such point");
    return 1.0;
  });
  EXPECT_THROW(estimate(problem, {.threads = 2}), std::out_of_range);
}

}  // namespace
}  // namespace sower::tests
