#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

class Derivatives : public OnBackend {
 protected:
  /// Compares the gradients with central differences, along one random direction for each array.
  /// `solve` takes the measures, the support last.
  template <class Solve>
  static void expect_finite_differences(const std::vector<Measure>& measures, const Solve& solve,
                                        bool has_prior = true) {
    const Gradients found = solve(measures).gradients();
    Random random(9);
    std::int64_t first = 0;
    for (std::size_t m = 0; m < measures.size(); first += measures[m++].points.rows()) {
      const bool is_support = m + 1 == measures.size();
      for (const bool in_points : {true, false}) {
        if (is_support && !in_points && !has_prior) continue;
        const Table values = rows_of(in_points ? measures[m].points : measures[m].weights.values());
        const Table gradient =
            rows_of(in_points ? (is_support ? found.support_points : found.source_points)
                              : Matrix(is_support ? found.prior_weights : found.source_weights, 1));
        const std::vector<double> direction =
            problems::uniform_cube(values.size(), static_cast<int>(values[0].size()), random);
        double slope = 0;
        const auto objective_at = [&](double step) {
          std::vector<double> moved;
          slope = 0;
          for (std::size_t i = 0; i < values.size(); ++i) {
            for (std::size_t k = 0; k < values[i].size(); ++k) {
              slope += direction[moved.size()] * gradient[i + (is_support ? 0 : first)][k];
              moved.push_back(values[i][k] + step * direction[moved.size()]);
            }
          }
          std::vector<Measure> changed = measures;
          if (in_points) changed[m].points = {moved, std::ssize(values[0])};
          if (!in_points) changed[m].weights = moved;
          return solve(changed).summary().objective;
        };
        const double difference = (objective_at(1e-5) - objective_at(-1e-5)) / 2e-5;
        EXPECT_NEAR(slope, difference, 1e-5 * std::abs(difference) + 1e-8)
            << "measure " << m << ", points " << in_points;
      }
    }
  }

  static std::vector<Measure> random_measures(const std::vector<std::size_t>& sizes) {
    Random random(2);
    std::vector<Measure> measures;
    measures.reserve(sizes.size());
    for (const std::size_t size : sizes) measures.push_back(random_measure(size, 2, random));
    return measures;
  }

  const Options close_{.stop = {.tolerance = 1e-18}};
};
SOWER_RUN_ON(Derivatives, shipped_backends());

TEST_P(Derivatives, OfTheEstimatorUnderEveryMetric) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                              Metric::cosine, Metric::haversine}) {
    SCOPED_TRACE(static_cast<int>(metric));
    const double epsilon = metric == Metric::haversine ? 20 : 0.2;
    expect_finite_differences(random_measures({5, 4}), [&](const std::vector<Measure>& m) {
      return estimate({m[0], m[1], metric, epsilon, (is_slow() ? 1 : 3) * epsilon}, close_);
    });
  }
}

TEST_P(Derivatives, OfTheRestOfTheFamily) {
  if (is_slow()) GTEST_SKIP() << "a thousand sweeps";
  using Measures = std::vector<Measure>;
  const Measures two = random_measures({6, 5});
  expect_finite_differences(
      two, [&](const Measures& m) { return transport({m[0], m[1], {}, 0.1}, close_); });
  expect_finite_differences(random_measures({6, 3, 5}), [&](const Measures& m) {
    return barycenter({{m[0], m[1]}, {1, 2}, m[2], {}, 0.1, 0.05}, close_);
  });
  expect_finite_differences(two, [&](const Measures& m) {
    return deconvolve({m[0], Matrix{{0.2, 0.3}}, m[1]}, {.stop = {.tolerance = 1e-12}});
  });
  expect_finite_differences(
      two,
      [&](const Measures& m) {
        return mixture({m[0], m[1], std::vector<std::int64_t>{1, 2, 1, 2, 2}, {}, 0.1, 0.05},
                       close_);
      },
      false);
}

TEST_P(Derivatives, AFreeSupportMovesToTheCentresOfTheHeaps) {
  const Matrix heaps{{-0.1, 0.0}, {0.1, 0.0}, {2.0, 1.1}, {2.0, 0.9}};
  const Matrix start{{0.5, 0.5}, {1.2, 0.4}};
  const Solution fit =
      estimate({.source = {heaps}, .prior = {start}, .epsilon = 0.1, .free_support = true});
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_EQ(fit.summary().error_kind, ErrorKind::stationarity);
  EXPECT_LE(l1_distance(rows_of(fit.support()), {{0, 0}, {2, 1}}), 5e-3);

  const Solution between = barycenter({.sources = {{{{0.0, 0.0}}}, {{{4.0, 8.0}}}},
                                       .theta = {3, 1},
                                       .prior = {start},
                                       .epsilon = 0.1,
                                       .free_support = true});
  EXPECT_TRUE(between.summary().converged());
  const std::int64_t heavier = between.weights()[0] > 0.5 ? 0 : 1;
  EXPECT_LE(l1_distance(rows_of(between.support()) [heavier], { 1, 2 }), 5e-3);
}

TEST_P(Derivatives, AFreeSupportDescendsUnderEveryMetricAndObeysItsLimits) {
  if (is_slow()) GTEST_SKIP() << "hundreds of solves";
  for (const Metric metric : {Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                              Metric::cosine, Metric::haversine}) {
    EstimateProblem problem = random_problem(300, 6, 2, metric == Metric::haversine ? 5 : 0.03, 10);
    problem.cost = metric;
    const double fixed = estimate(problem).summary().objective;
    problem.free_support = true;
    const Summary moved = estimate(problem, {.stop = {.tolerance = 1e-3}}).summary();
    EXPECT_TRUE(moved.converged()) << static_cast<int>(metric);
    EXPECT_LT(moved.objective, fixed);
    EXPECT_EQ(estimate(problem, {.stop = {.max_iterations = 1}}).summary().status,
              Status::max_iterations);
    EXPECT_EQ(estimate(problem, {.stop = {.max_seconds = 1e-9}}).summary().status,
              Status::max_seconds);
    EXPECT_EQ(estimate(problem, {.on_progress = [](const Progress&) { return Verdict::cancel; }})
                  .summary()
                  .status,
              Status::cancelled);
  }
}

}  // namespace
}  // namespace sower::tests
