// What must hold for any problem, on seeded random ones.

#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

class Properties : public OnBackend {
 protected:
  /// Sizes from 1 to 40, epsilon from 0.01 to 1, and eta from 0.2 to 50 times that.
  template <class Check>
  static void for_each_problem(const Check& check) {
    for (std::uint64_t seed = 1; seed <= (is_slow() ? 2U : 40U); ++seed) {
      SCOPED_TRACE(seed);
      Random random(seed);
      const double epsilon = std::pow(0.01, random.uniform());
      const double eta = 0.2 * epsilon * std::pow(250, random.uniform());
      const std::size_t rows = 1 + random.below(40);
      const std::size_t columns = 1 + random.below(40);
      check(random_problem(rows, columns, 1 + static_cast<int>(seed % 5), epsilon, eta, seed),
            random);
    }
  }

  static Solution solved(const EstimateProblem& problem) {
    Solution fit = estimate(problem, {.stop = {.tolerance = 1e-14}});
    EXPECT_TRUE(fit.summary().converged());
    return fit;
  }

  static EstimateProblem with_cost(EstimateProblem problem, double scale, double shift) {
    Table costs = cost_table(problem.source.points, problem.prior.points);
    for (std::vector<double>& row : costs) {
      for (double& cost : row) cost = scale * cost + shift;
    }
    problem.cost = CostMatrix{costs};
    return problem;
  }
};
SOWER_RUN_ON(Properties, shipped_backends());

Measure select(const Measure& measure, const std::vector<std::size_t>& picks) {
  const Table rows = rows_of(measure.points);
  Table points;
  std::vector<double> weights;
  for (const std::size_t pick : picks) {
    points.push_back(rows[pick]);
    weights.push_back(measure.weights.values()(static_cast<std::int64_t>(pick), 0));
  }
  return {points, weights};
}

TEST_P(Properties, PermutingThePointsPermutesTheWeights) {
  for_each_problem([](EstimateProblem problem, Random& random) {
    const Solution before = solved(problem);
    const std::vector<std::size_t> order = random.permutation(problem.prior.points.rows());
    problem.source = select(problem.source, random.permutation(problem.source.points.rows()));
    problem.prior = select(problem.prior, order);
    const Solution after = solved(problem);
    EXPECT_NEAR(after.summary().objective, before.summary().objective, 1e-11);
    for (std::size_t j = 0; j < order.size(); ++j) {
      EXPECT_NEAR(after.weights()[j], before.weights()[order[j]], 3e-7);
    }
  });
}

TEST_P(Properties, ShiftingTheCostShiftsTheObjective) {
  for_each_problem([](const EstimateProblem& problem, Random& random) {
    const double shift = 100 * random.normal();
    const Solution before = solved(problem);
    const Solution after = solved(with_cost(problem, 1, shift));
    EXPECT_NEAR(after.summary().objective, before.summary().objective + shift, 1e-10);
    EXPECT_LE(l1_distance(after.weights(), before.weights()), 3e-7);
  });
}

TEST_P(Properties, ScalingCostEpsilonAndEtaScalesTheObjective) {
  for_each_problem([](const EstimateProblem& problem, Random& random) {
    const double scale = std::pow(1e60, 2 * random.uniform() - 1);
    EstimateProblem scaled = with_cost(problem, scale, 0);
    scaled.epsilon = scale * problem.epsilon.value();
    scaled.eta = scale * problem.eta.value();
    const Solution before = solved(problem);
    const Solution after = solved(scaled);
    EXPECT_NEAR(after.summary().objective / scale, before.summary().objective, 1e-11);
    EXPECT_LE(l1_distance(after.weights(), before.weights()), 3e-7);
  });
}

TEST_P(Properties, WithDefaultsTheUnitsDoNotMatter) {
  for_each_problem([](EstimateProblem problem, Random& /*random*/) {
    problem.epsilon = problem.eta = std::nullopt;
    const Solution before = solved(problem);
    const Solution after = solved(with_cost(problem, 1e6, 3e6));
    EXPECT_LE(l1_distance(after.weights(), before.weights()), 3e-7);
  });
}

/// The first point, as two of 0.3 and 0.7 times its weight, the second of them last.
Measure split_first(const Measure& measure) {
  Table points = rows_of(measure.points);
  std::vector<double> weights = normalised(measure.weights, points.size());
  points.push_back(points.front());
  weights.push_back(0.7 * weights.front());
  weights.front() *= 0.3;
  return {points, weights};
}

TEST_P(Properties, SplittingAPointInTwoSplitsItsWeight) {
  for_each_problem([](EstimateProblem problem, Random& /*random*/) {
    const Solution before = solved(problem);
    problem.source = split_first(problem.source);
    problem.prior = split_first(problem.prior);
    const Solution after = solved(problem);
    std::vector<double> expected = before.weights();
    expected.push_back(0.7 * expected.front());
    expected.front() *= 0.3;
    EXPECT_LE(l1_distance(after.weights(), expected), 3e-7);
    EXPECT_NEAR(after.summary().objective, before.summary().objective, 1e-11);
  });
}

TEST_P(Properties, TheCertificateIsNeverBelowTheTrueError) {
  for_each_problem([](const EstimateProblem& problem, Random& /*random*/) {
    const DenseAnswer exact = solve_densely(problem);
    const auto expect_bound = [&](const Options& options) {
      const Solution fit = estimate(problem, options);
      ASSERT_TRUE(fit.summary().certified);
      EXPECT_GE(fit.summary().error, kl_divergence(exact.weights, fit.weights()) - 1e-22);
      EXPECT_LE(fit.summary().objective, exact.objective + 1e-6);
    };
    for (const Precision precision : {Precision::f32, Precision::f64}) {
      for (const std::int64_t sweeps : {1, 2, 4, 8, 30}) {
        expect_bound(
            {.stop = {.tolerance = 1e-20, .max_iterations = sweeps}, .precision = precision});
      }
    }
    expect_bound({.method = Sgd{}, .stop = {.max_samples = 2000}, .certify = true});
  });
}

TEST_P(Properties, TransportsErrorIsThatOfItsOwnPlan) {
  for_each_problem([](const EstimateProblem& problem, Random& /*random*/) {
    const Table costs = cost_table(problem.source.points, problem.prior.points);
    const std::vector<double> mu = normalised(problem.source.weights, costs.size());
    for (const Method& method : {Method{Sinkhorn{}}, Method{Sgd{}}}) {
      const Solution fit =
          transport(as_transport(problem),
                    {.method = method, .stop = {.max_iterations = 3}, .certify = true});
      const Table plan =
          plan_of(fit.potentials(), costs, mu, fit.weights(), problem.epsilon.value());
      ASSERT_TRUE(fit.summary().certified);
      EXPECT_GE(fit.summary().error, kl_divergence(column_sums(plan), fit.weights()) - 1e-22);
    }
  });
}

// In cells, and with so few rows that each is its own. One point in the source has to cross.
TEST_P(Properties, MassCrossesAGapInFewSweeps) {
  for (const std::size_t count : {20, 160}) {
    Random random(count);
    const Summary found = transport({two_clusters(count, count / 2 + 1, random),
                                     two_clusters(20, 10, random), Metric::sqeuclidean, 1},
                                    {.stop = {.tolerance = 1e-12}})
                              .summary();
    EXPECT_TRUE(found.converged() && found.certified);
    EXPECT_LE(found.iterations, 30);
    EXPECT_GE(found.objective, 29.0 * 29 / static_cast<double>(count));
    EXPECT_LE(found.objective_error, 1e-3 * found.objective);
  }
}

}  // namespace
}  // namespace sower::tests
