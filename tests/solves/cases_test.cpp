#include "tests/support/cases.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <numeric>

namespace sower::tests {
namespace {

using nlohmann::json;

class Cases : public OnBackend {};
SOWER_RUN_ON(Cases, every_backend());

EstimateProblem problem_of(const json& known) {
  const json& options = known.at("options");
  EstimateProblem problem{{matrix_at(options, "source"), weights_at(options, "source_weights")},
                          {matrix_at(options, "support"), weights_at(options, "prior")}};
  if (options.contains("cost_matrix")) problem.cost = CostMatrix{matrix_at(options, "cost_matrix")};
  problem.epsilon = options.at("epsilon");
  if (options.contains("eta")) problem.eta = options.at("eta");
  return problem;
}

TEST_P(Cases, EstimateWithDefaultSettings) {
  for (const json& known : cases_of("estimate")) {
    SCOPED_TRACE(known.at("guards").get<std::string>());
    const Solution fit = estimate(problem_of(known));
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_TRUE(fit.summary().certified);
    EXPECT_LE(l1_distance(fit.weights(), known.at("weights")), 2e-4);
    EXPECT_NEAR(fit.summary().objective, known.at("objective"), objective_tolerance(known));
  }
}

TEST_P(Cases, TransportWithDefaultSettings) {
  for (const json& known : cases_of("transport")) {
    const EstimateProblem problem = problem_of(known);
    const Solution fit = transport(as_transport(problem));
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_EQ(fit.summary().error_kind, ErrorKind::marginal_kl);
    EXPECT_NEAR(fit.summary().objective, known.at("objective"), objective_tolerance(known));
    EXPECT_LE(l1_distance(fit.weights(), normalised(problem.prior.weights, 11)), 1e-15);
  }
}

TEST_P(Cases, OtherMethodsMeetTheirToleranceOrSayTheyDidNot) {
  const Stop stop{.max_samples = is_slow() ? 1024 : 1 << 22};
  for (const Options& options :
       {Options{.method = Sgd{}, .stop = stop}, Options{.method = Multiscale{}},
        Options{.precision = Precision::f32}}) {
    int converged = 0;
    for (const json& known : cases_of("estimate")) {
      SCOPED_TRACE(known.at("guards").get<std::string>());
      const Solution fit = estimate(problem_of(known), options);
      const Summary& summary = fit.summary();
      EXPECT_TRUE(std::isfinite(summary.objective + summary.error + summary.gradient_norm));
      EXPECT_NEAR(std::accumulate(fit.weights().begin(), fit.weights().end(), 0.0), 1, 1e-12);
      if (!summary.converged()) continue;
      ++converged;
      // The known weights have eight digits.
      EXPECT_LE(kl_divergence(known.at("weights"), fit.weights()),
                (summary.certified ? 1 : 3) * summary.tolerance + 1e-12);
    }
    EXPECT_GE(converged, is_slow() ? 8 : 18) << options.method.index();
  }
}

TEST_P(Cases, ThePartsAndThePlanOfTheBaseCase) {
  const Solution fit = estimate(base_case(), {.stop = {.tolerance = 1e-16}});
  const ObjectiveParts parts = fit.objective_parts();
  EXPECT_NEAR(parts.transport_cost, 0.175182, 1e-6);
  EXPECT_NEAR(parts.plan_kl, 0.194283, 1e-6);
  EXPECT_NEAR(parts.prior_kl, 0.046815, 1e-6);
  const auto [a, b] = fit.potentials();
  EXPECT_NEAR(0.8 * 0.5 * std::exp((a[0] + b[0]) / 0.5), 0.638303, 1e-6);
  EXPECT_NEAR(0.8 * 0.5 * std::exp((a[0] + b[1] - 1) / 0.5), 0.161697, 1e-6);
  EXPECT_NEAR(0.2 * 0.5 * std::exp((a[1] + b[0] - 1) / 0.5), 0.013485, 1e-6);
  EXPECT_NEAR(0.2 * 0.5 * std::exp((a[1] + b[1]) / 0.5), 0.186515, 1e-6);
  EXPECT_NEAR(0.8 * a[0] + 0.2 * a[1], 0.5 * (b[0] + b[1]), 1e-12);
}

class ManyPairs : public OnBackend {
 protected:
  /// The base case, with each point repeated. Copies `jitter` apart cannot be merged.
  static Solution expect_the_base_case(double jitter, const Options& options) {
    const auto two_heaps = [jitter](int zeros, int ones) {
      std::vector<double> points(zeros + ones);
      for (int i = 0; i < zeros + ones; ++i) points[i] = (i < zeros ? 0 : 1) + jitter * i;
      return Measure{{std::move(points), 1}};
    };
    Solution fit = estimate({.source = two_heaps(40000, 10000),
                             .prior = two_heaps(25000, 25000),
                             .epsilon = 0.5,
                             .eta = 1},
                            options);
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_NEAR(std::accumulate(fit.weights().begin(), fit.weights().begin() + 25000, 0.0),
                0.651788, 1e-4);
    const Matrix map = fit.plan().barycentric_map();
    EXPECT_NEAR(map(0, 0), 0.202121, 1e-4);
    EXPECT_NEAR(map(49999, 0), 0.932574, 1e-4);
    return fit;
  }
};
SOWER_RUN_ON(ManyPairs, shipped_backends());

TEST_P(ManyPairs, EqualPointsAreMerged) {
  const Solution fit = expect_the_base_case(0, {.stop = {.tolerance = 1e-10}});
  EXPECT_LT(fit.summary().pair_evaluations, 1000);
}

TEST_P(ManyPairs, CountsPass32Bits) {
  if (is_slow()) GTEST_SKIP() << "billions of pairs";
  const Solution fit =
      expect_the_base_case(1e-13, {.method = Sinkhorn{false}, .stop = {.tolerance = 1e-8}});
  // A CPU takes both halves of a sweep from one evaluation.
  const std::int64_t in_sweep = on_gpu() ? 5000000000 : 2500000000;
  EXPECT_EQ(fit.summary().pair_evaluations, fit.summary().iterations * in_sweep);
}

}  // namespace
}  // namespace sower::tests
