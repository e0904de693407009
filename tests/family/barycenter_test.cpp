#include "tests/support/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"
#include "tests/support/scratch.hpp"

namespace sower::tests {
namespace {

class Barycenters : public OnBackend {
 protected:
  static BarycenterProblem random_inputs(const std::vector<std::size_t>& sizes, std::size_t columns,
                                         double epsilon, double eta) {
    Random random(5);
    BarycenterProblem problem{
        .prior = random_measure(columns, 2, random), .epsilon = epsilon, .eta = eta};
    for (const std::size_t size : sizes) {
      problem.sources.push_back(random_measure(size, 2, random));
      problem.theta.push_back(0.2 + random.uniform());
    }
    return problem;
  }

  /// The primal objective at nu, from the dense oracle's transport.
  static double objective_at(const BarycenterProblem& problem, const std::vector<double>& nu) {
    const std::vector<double> theta = normalised(problem.theta, problem.sources.size());
    double value = *problem.eta * kl_divergence(nu, normalised(problem.prior.weights, nu.size()));
    for (std::size_t k = 0; k < theta.size(); ++k) {
      const Measure& source = problem.sources[k];
      value += theta[k] * solve_densely(cost_table(source.points, problem.prior.points),
                                        normalised(source.weights, source.points.rows()), nu,
                                        *problem.epsilon, HUGE_VAL)
                              .objective;
    }
    return value;
  }
};
SOWER_RUN_ON(Barycenters, shipped_backends());

TEST_P(Barycenters, KnownCasesByEachMethod) {
  for (const nlohmann::json& known : cases_of("barycenter")) {
    SCOPED_TRACE(known.at("guards").get<std::string>());
    const nlohmann::json& options = known.at("options");
    BarycenterProblem problem{
        .theta = options.at("theta"),
        .prior = {matrix_at(options, "support"), weights_at(options, "prior")},
        .epsilon = options.at("epsilon"),
        .eta = options.at("eta")};
    for (const nlohmann::json& points : options.at("source")) {
      const std::size_t k = problem.sources.size();
      problem.sources.push_back({points.get<Table>()});
      if (options.contains("source_weights"))
        problem.sources[k].weights = options.at("source_weights")[k].get<std::vector<double>>();
    }
    const Solution fit = barycenter(problem);
    EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
    EXPECT_LE(l1_distance(fit.weights(), known.at("weights")), 2e-4);
    EXPECT_NEAR(fit.summary().objective, known.at("objective"), objective_tolerance(known));
    const double tolerance = is_slow() ? 5e-2 : 1e-3;
    const Solution sampled = barycenter(problem, {Sgd{}, {.tolerance = tolerance}});
    EXPECT_TRUE(sampled.summary().converged());
    EXPECT_LE(kl_divergence(known.at("weights"), sampled.weights()), 3 * tolerance);
  }
}

TEST_P(Barycenters, TheDualValueIsThePrimalsAtEveryEta) {
  for (const double eta : {0.004, 0.05, 0.1, 5.0}) {
    BarycenterProblem problem = random_inputs({5, 9, 1}, 8, 0.1, eta);
    const Solution fit = barycenter(problem);
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_NEAR(fit.summary().objective, objective_at(problem, fit.weights()), 1e-9) << eta;
    if (eta != 0.05) continue;
    problem.eta.reset();
    problem.debiased = true;
    problem.cost = squared_distance_functor();
    EXPECT_LE(l1_distance(barycenter(problem).weights(), fit.weights()), 1e-5);
  }
}

TEST_P(Barycenters, EachInputHasItsPlanItsPotentialsAndItsPart) {
  const BarycenterProblem problem = random_inputs({5, 9}, 8, 0.1, 0.1);
  const Solution fit = barycenter(problem);
  const auto [a, b] = fit.potentials();
  const std::vector<double> beta = normalised(problem.prior.weights, 8);
  double cost = 0;
  for (const int k : {0, 1}) {
    const Measure& source = problem.sources[k];
    const std::vector<double> mu = normalised(source.weights, source.points.rows());
    const Table costs = cost_table(source.points, problem.prior.points);
    const DenseAnswer alone = solve_densely(costs, mu, fit.weights(), 0.1, HUGE_VAL);
    EXPECT_LE(l1_distance(rows_of(fit.plan(k).dense()), alone.plan), 1e-6);
    EXPECT_NEAR(mu[1] * beta[2] * std::exp((a[5 * k + 1] + b[8 * k + 2] - costs[1][2]) / 0.1),
                alone.plan[1][2], 1e-7);
    cost += normalised(problem.theta, 2)[k] * alone.parts.transport_cost;
  }
  EXPECT_NEAR(fit.objective_parts().transport_cost, cost, 1e-7);
  EXPECT_LE(barycenter(problem, {.warm_start = fit.potentials()}).summary().iterations, 3);
}

TEST_P(Barycenters, OfOneInputItIsTheEstimator) {
  BarycenterProblem problem = random_inputs({7, 4}, 6, 0.1, 0.3);
  problem.theta = {0, 3};
  const Solution fit = barycenter(problem);
  const DenseAnswer alone = solve_densely({problem.sources[1], problem.prior, {}, 0.1, 0.3});
  EXPECT_LE(l1_distance(fit.weights(), alone.weights), 1e-5);
  EXPECT_NEAR(fit.summary().objective, alone.objective, 1e-9);
  EXPECT_THAT([&] { return fit.plan(0); }, is_refused_with("theta[0] is 0"));
}

TEST_P(Barycenters, ALittleMassThatMustCrossAGapIsNotMissed) {
  if (is_slow()) GTEST_SKIP() << "hundreds of sweeps";
  const Matrix ends{{0.0}, {1.0}};
  for (const double excess : {1e-2, 1e-4}) {
    const BarycenterProblem problem{.sources = {{ends}, {ends, {0.5 + excess, 0.5 - excess}}},
                                    .prior = {{{0.0}, {0.5}, {1.0}}},
                                    .epsilon = 0.005,
                                    .eta = 0.005};
    const Solution fit = barycenter(problem, {.stop = {.tolerance = 1e-5}});
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_NEAR(fit.weights()[1], excess, 0.01 * excess);
    EXPECT_TRUE(
        transport({problem.sources[0], problem.sources[1], {}, 0.005}).summary().converged());
  }
}

TEST_P(Barycenters, PicturesTakeSeparablePassesAndKeepTheirGrid) {
  Random random(2);
  const Matrix pixels = grid_points({16, 17});
  BarycenterProblem problem{.epsilon = 0.05, .debiased = true};
  for (int k = 0; k < 2; ++k)
    problem.sources.push_back({pixels, problems::uniform_cube(272, 1, random)});
  const Stop stop{.tolerance = 1e-12, .max_iterations = 3};
  const Solution fit = barycenter(problem, {.stop = stop, .precision = Precision::f64});
  EXPECT_EQ(rows_of(fit.support()), rows_of(pixels));
  EXPECT_EQ(fit.summary().pair_evaluations, 3 * 2 * 2 * 272 * (16 + 17));
  problem.cost = squared_distance_functor();
  EXPECT_LE(l1_distance(barycenter(problem, {.stop = stop, .precision = Precision::f64}).weights(),
                        fit.weights()),
            1e-9);
}

TEST_P(Barycenters, AChosenSupportHoldsTheMean) {
  if (is_slow()) GTEST_SKIP() << "thousands of support points";
  for (const int dimension : {1, 2, 3, 6}) {
    Random random(3);
    std::vector<double> far = problems::uniform_cube(150, dimension, random);
    for (double& value : far) value += 4;
    const Solution fit =
        barycenter({.sources = {{{problems::uniform_cube(200, dimension, random), dimension}},
                                {{far, dimension}}},
                    .theta = {3, 1},
                    .epsilon = 0.1,
                    .debiased = true},
                   {.stop = {.tolerance = 1e-4}});
    EXPECT_TRUE(fit.summary().converged());
    double mean = 0;
    for (std::int64_t j = 0; j < fit.support().rows(); ++j)
      mean += fit.weights()[j] * fit.support()(j, dimension - 1);
    EXPECT_NEAR(mean, 1.5, 0.05) << dimension;
  }
}

TEST_P(Barycenters, TheDistanceBetweenInputsChangesOnlyTheObjective) {
  const auto solve_at = [](double shift) {
    return barycenter({.sources = {{{{-1 - shift}, {1 - shift}}}, {{{shift - 2}, {shift + 2}}}},
                       .prior = {{{-2.0}, {-1.0}, {1.0}, {2.0}}}},
                      {.stop = {.tolerance = 1e-6}});
  };
  const Solution near = solve_at(0);
  const Solution far = solve_at(1e4);
  EXPECT_TRUE(far.summary().converged());
  EXPECT_NEAR(far.summary().epsilon, near.summary().epsilon, 1e-9);
  EXPECT_NEAR(far.summary().objective - 1e8, near.summary().objective, 1e-5);
  EXPECT_LE(l1_distance(rows_of(far.plan(1).dense()), rows_of(near.plan(1).dense())), 1e-4);
}

TEST_P(Barycenters, MultiscaleMeetsItsToleranceWithInputsOfDifferentSizes) {
  const BarycenterProblem problem = is_slow() ? random_inputs({700, 30}, 650, 0.1, 0.1)
                                              : random_inputs({6000, 9000, 100}, 7000, 0.02, 0.01);
  const Solution fit = barycenter(problem, {Multiscale{}, {.tolerance = is_slow() ? 0.1 : 1e-3}});
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_EQ(fit.plan(1).barycentric_map().rows(), problem.sources[1].points.rows());
  if (is_slow()) return;
  const Solution exact = barycenter(problem, {Sinkhorn{}, {.tolerance = 1e-7}});
  EXPECT_LE(kl_divergence(exact.weights(), fit.weights()), 3e-3);
  EXPECT_NEAR(fit.summary().objective, exact.summary().objective, 1e-4);
  EXPECT_LT(fit.summary().pair_evaluations, exact.summary().pair_evaluations / 5);
  EXPECT_LE(
      l1_distance(rows_of(fit.plan(1).barycentric_map()), rows_of(exact.plan(1).barycentric_map())),
      9000 * 0.005);
}

TEST_P(Barycenters, ACheckpointResumesAndKnowsItsTheta) {
  const Scratch scratch;
  BarycenterProblem problem = random_inputs({5, 9}, 8, 0.1, 0.1);
  const Options options{.checkpoint = Checkpoint{scratch.path("state"), {}, true}};
  const Solution first = barycenter(problem, options);
  EXPECT_LT(barycenter(problem, options).summary().iterations, first.summary().iterations / 2);
  problem.theta[0] *= 2;
  EXPECT_THAT([&] { barycenter(problem, options); }, is_refused_with("another problem"));
}

TEST_P(Barycenters, Refusals) {
  const auto with = [](const auto& change) {
    BarycenterProblem problem = random_inputs({3, 4}, 5, 0.1, 0.1);
    change(problem);
    return [problem] { barycenter(problem); };
  };
  EXPECT_THAT(with([](auto& p) { p.theta = {1, 2, 3}; }),
              is_refused_with("theta has 3", "2 sources"));
  EXPECT_THAT(with([](auto& p) { p.theta = {1, -1}; }), is_refused_with("theta[1] is -1"));
  EXPECT_THAT(with([](auto& p) { p.theta = {0, 0}; }), is_refused_with("theta sums to zero"));
  EXPECT_THAT(with([](auto& p) { p.sources.clear(); }), is_refused_with("sources is empty"));
  EXPECT_THAT(with([](auto& p) { p.sources[1] = {{{1.0}}}; }),
              is_refused_with("sources[1].points has dimension 1"));
  EXPECT_THAT(with([](auto& p) {
                p.sources[1] = {{{1.0}}};
                p.prior = {};
              }),
              is_refused_with("sources[1].points has dimension 1"));
  EXPECT_THAT(with([](auto& p) { p.sources[1] = {{{1.0, NAN}}}; }),
              is_refused_with("sources[1].points(0, 1)"));
  EXPECT_THAT(with([](auto& p) { p.eta = 0; }), is_refused_with("eta is 0"));
  EXPECT_THAT(with([](auto& p) { p.debiased = true; }), is_refused_with("debiased"));
  EXPECT_THAT(with([](auto& p) { p.cost = index_functor(); }),
              is_refused_with("functor of points"));
}

}  // namespace
}  // namespace sower::tests
