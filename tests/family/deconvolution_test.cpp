#include "tests/support/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

#include <numbers>

namespace sower::tests {
namespace {

class Deconvolutions : public OnBackend {
 protected:
  static Matrix noisy_heaps(std::size_t count, int dimension) {
    Random random(7);
    std::vector<double> points(count * dimension);
    for (double& value : points) value = (random.uniform() < 0.3 ? 100 : 103) + random.normal();
    return {std::move(points), dimension};
  }

  /// From the textbook density: the optimality condition, the likelihood and the posterior.
  static void expect_maximum_likelihood(const Deconvolution& fit, const Matrix& data,
                                        const Matrix& sigma, bool proven = true) {
    const Table y = rows_of(fit.support());
    const Posterior posterior = fit.posterior();
    std::vector<double> k(y.size());
    double log_likelihood = 0;
    for (std::int64_t i = 0; i < data.rows(); ++i) {
      std::vector<double> densities(y.size(), 1);
      double total = 0;
      double first = 0;
      double second = 0;
      for (std::size_t j = 0; j < y.size(); ++j) {
        for (std::int64_t c = 0; c < data.columns(); ++c) {
          const double s = sigma(i % sigma.rows(), c % sigma.columns());
          densities[j] *= std::exp(-std::pow((data(i, c) - y[j][c]) / s, 2) / 2) /
                          (s * std::sqrt(2 * std::numbers::pi));
        }
        total += fit.weights()[j] * densities[j];
        first += fit.weights()[j] * densities[j] * (y[j][0] - 100);
        second += fit.weights()[j] * densities[j] * std::pow(y[j][0] - 100, 2);
      }
      for (std::size_t j = 0; j < y.size(); ++j)
        k[j] += densities[j] / total / static_cast<double>(data.rows());
      log_likelihood += std::log(total);
      ASSERT_NEAR(posterior.means(i, 0), 100 + first / total, 1e-9);
      ASSERT_NEAR(std::pow(posterior.deviations(i, 0), 2),
                  second / total - std::pow(first / total, 2), 1e-8);
    }
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_EQ(fit.summary().certified, proven);
    EXPECT_LE(std::log(std::ranges::max(k)), 1e-6);
    EXPECT_NEAR(fit.log_likelihood(), log_likelihood, 1e-9 * std::abs(log_likelihood));
  }
};
SOWER_RUN_ON(Deconvolutions, shipped_backends());

TEST_P(Deconvolutions, KnownCases) {
  for (const nlohmann::json& known : cases_of("deconvolve")) {
    const nlohmann::json& options = known.at("options");
    const Deconvolution fit =
        deconvolve({{matrix_at(options, "source"), weights_at(options, "source_weights")},
                    options.at("sigma").get<double>(),
                    {matrix_at(options, "support")}});
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_EQ(fit.summary().error_kind, ErrorKind::objective_gap);
    EXPECT_EQ(fit.summary().method, "newton");
    EXPECT_NEAR(fit.summary().objective, known.at("objective"), 1e-9);
    const ObjectiveParts parts = fit.objective_parts();
    EXPECT_NEAR(parts.transport_cost + fit.summary().epsilon * parts.plan_kl,
                fit.summary().objective, 1e-9);
  }
}

TEST_P(Deconvolutions, EachShapeOfSigma) {
  const Matrix data = noisy_heaps(12, 2);
  Random random(1);
  for (const auto& [rows, columns] : {std::pair{1, 1}, {1, 2}, {12, 1}, {12, 2}}) {
    std::vector<double> values = problems::uniform_cube(rows, columns, random);
    for (double& value : values) value += 0.7;
    const Matrix sigma(values, columns);
    expect_maximum_likelihood(deconvolve({{data}, sigma, {noisy_heaps(20, 2)}}), data, sigma);
  }
}

TEST_P(Deconvolutions, AtomsAreFoundInEveryDimensionAndProvenInThree) {
  if (is_slow()) GTEST_SKIP() << "a proof has thousands of nodes";
  for (const int dimension : {1, 2, 3, 7}) {
    const Matrix data = noisy_heaps(200, dimension);
    expect_maximum_likelihood(
        deconvolve({{data}, 1.0}, {.stop = {.tolerance = 1e-9}, .certify = true}), data, {{1.0}},
        dimension <= 3);
  }
}

TEST_P(Deconvolutions, AFarOutlierOfTinyWeightKeepsAnAtom) {
  const Matrix points{{0.0}, {0.5}, {300.0}};
  std::vector<double> grid(151);
  for (std::size_t j = 0; j < grid.size(); ++j) grid[j] = 2.0 * static_cast<double>(j);
  const Deconvolution fit =
      deconvolve({{points, {1, 1, 2e-9}}, 1.0, {{grid, 1}}}, {.stop = {.tolerance = 1e-8}});
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_NEAR(fit.weights().back(), 1e-9, 1e-12);
}

TEST_P(Deconvolutions, APositiveEtaIsTheEstimator) {
  const EstimateProblem problem = random_problem(9, 7, 1, 2 * 0.2 * 0.2, 0.02);
  const DenseAnswer expected = solve_densely(problem);
  EXPECT_LE(l1_distance(deconvolve({problem.source, 0.2, problem.prior, 0.02}).weights(),
                        expected.weights),
            1e-4);
  const Matrix by_row(std::vector(9, 0.2), 1);
  EXPECT_LE(l1_distance(deconvolve({problem.source, by_row, problem.prior, 0.25}).weights(),
                        expected.weights),
            1e-4);
}

TEST_P(Deconvolutions, TheGapBoundsTheObjectiveAtEveryStopForAnyCost) {
  const EstimateProblem problem{.source = {.weights = Weights::uniform(15)},
                                .prior = {.weights = Weights::uniform(40)},
                                .cost = index_functor(),
                                .epsilon = 0.1,
                                .eta = 0};
  const Solution best = estimate(problem);
  EXPECT_TRUE(best.summary().converged());
  for (const Stop& stop :
       {Stop{.max_seconds = 1e-9}, Stop{.max_iterations = 1}, Stop{.max_iterations = 3}}) {
    const Summary early = estimate(problem, {.stop = stop}).summary();
    EXPECT_FALSE(early.converged());
    EXPECT_LE((early.objective - best.summary().objective) / 0.1, early.error);
  }
  EXPECT_EQ(estimate(problem, {.warm_start = best.potentials()}).summary().iterations, 1);
}

TEST_P(Deconvolutions, Refusals) {
  const auto with = [](const std::variant<double, Matrix>& sigma, double eta = 0) {
    return [=] { deconvolve({{noisy_heaps(3, 1)}, sigma, {}, eta}); };
  };
  for (const double sigma : {1e-99, -1.0, HUGE_VAL, double{NAN}})
    EXPECT_THAT(with(sigma), is_refused_with("sigma is", "positive"));
  EXPECT_THAT(with(Matrix{{1.0}, {-2.0}, {1.0}}), is_refused_with("sigma(1, 0) is -2"));
  EXPECT_THAT(with(Matrix{{1.0}, {1.0}}), is_refused_with("sigma is 2 x 1", "3 rows"));
  EXPECT_THAT(with(1.0, -1), is_refused_with("eta is -1"));
}

}  // namespace
}  // namespace sower::tests
