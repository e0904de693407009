#include "host/compare/product_problems.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <thread>

namespace sower::tests {
namespace {

using testing::HasSubstr;

const Options kOnCpu{.device = Device::cpu()};

TEST(Compare, AMadeProblemOfAnySizeHasTheRightAnswer) {
  for (const auto& [points, dimension] :
       {std::pair{1, 1}, {2, 2}, {7, 5}, {50, 1}, {101, 3}, {128, 17}}) {
    const double epsilon = 5 * problems::usual_epsilon(dimension);
    const auto known = problems::made_problem(points, dimension, epsilon, 3 * epsilon, {1e-14});
    ASSERT_EQ(known.problem.source.points.rows(), points);
    ASSERT_EQ(known.problem.prior.points.columns(), dimension);
    EXPECT_LE(kl_divergence(solve_densely(known.problem).weights, known.answer), 1e-12)
        << known.name;
  }
}

TEST(Compare, EachMethodIsScoredAgainstTheTruth) {
  const EstimateProblem problem = random_problem(150, 120, 2, 0.1, 0.2);
  const Comparison comparison = compare(problem, {.options = kOnCpu});
  ASSERT_EQ(comparison.runs.size(), 3U);
  for (const ComparedRun& run : comparison.runs) {
    EXPECT_EQ(run.method, run.summary.method);
    EXPECT_EQ(std::tuple(run.points, run.support_points, run.dimension), std::tuple(150, 120, 2));
    EXPECT_LE(run.truth_bound, 1e-8);
    EXPECT_FALSE(run.projected);
    EXPECT_LE(run.seconds_to_tolerance.value(), run.summary.seconds);
    EXPECT_TRUE(std::ranges::is_sorted(run.curve, {}, &CurvePoint::seconds));
    EXPECT_THAT(comparison.table(), HasSubstr("\n" + run.method + " "));
  }
  const Solution alone = estimate(problem, {Sgd{}, {.tolerance = 1e-4}, Device::cpu()});
  const double error = kl_divergence(solve_densely(problem).weights, alone.weights());
  EXPECT_NEAR(comparison.runs[0].curve.back().true_error, error, 0.05 * error);
  EXPECT_EQ(comparison.runs[0].curve.back().gradient_norm, alone.summary().gradient_norm);
}

TEST(Compare, ScoringIsNotTimed) {
  CompareOptions options{{Sinkhorn{}}, kOnCpu};
  options.options.on_progress = [](const Progress& progress) {
    // Only the run itself has this tolerance.
    if (progress.tolerance == 1e-4 && progress.iterations == 1)
      std::this_thread::sleep_for(std::chrono::milliseconds(600));
  };
  options.options.stop.max_seconds = 0.5;
  EXPECT_TRUE(compare(base_case(), options).runs.at(0).summary.converged());
}

TEST(Compare, ARunThatReachesItsLimitIsAResultWithAMarkedProjection) {
  CompareOptions options{{Sinkhorn{}}, kOnCpu};
  for (const Stop& stop : {Stop{.max_seconds = 1e-9}, Stop{.max_iterations = 1}}) {
    options.options.stop = stop;
    const Comparison comparison = compare(MadeProblems{{500, 700}, {2, 8}}, options);
    ASSERT_EQ(comparison.by_problem().size(), 4U);
    for (const ComparedRun& run : comparison.runs) {
      EXPECT_FALSE(run.summary.converged());
      EXPECT_GT(run.curve.back().true_error, 1e-4);
      EXPECT_TRUE(run.projected);
      EXPECT_GT(run.seconds_to_tolerance.value(), 0);
    }
    EXPECT_THAT(comparison.table(), HasSubstr("(projected)"));
  }
}

TEST(Compare, CancellingKeepsTheRunsSoFar) {
  for (const double tolerance : {1e-8, 1e-4}) {
    CompareOptions options{.options = kOnCpu};
    options.options.on_progress = [tolerance](const Progress& progress) {
      return progress.tolerance <= 1.01 * tolerance && progress.tolerance >= 0.99 * tolerance
                 ? Verdict::cancel
                 : Verdict::proceed;
    };
    const Comparison comparison = compare(random_problem(99, 99, 2, 0.05, 0.5), options);
    EXPECT_TRUE(comparison.cancelled);
    // The first tolerance is the truth's.
    EXPECT_EQ(comparison.runs.size(), tolerance < 1e-4 ? 0U : 1U);
  }
}

TEST(Compare, Refusals) {
  const auto racing = [](const auto& problem, const CompareOptions& options = {}) {
    return [=] { compare(problem, options); };
  };
  EXPECT_THAT(racing(MadeProblems{}), is_refused_with("points is empty"));
  EXPECT_THAT(racing(MadeProblems{{8, 0}}), is_refused_with("points has 0"));
  EXPECT_THAT(racing(MadeProblems{{8}, {-1}}), is_refused_with("dimension has -1"));
  EXPECT_THAT(racing(MadeProblems{.points = {8}, .epsilon = -1}), is_refused_with("epsilon is -1"));
  EXPECT_THAT(racing(MadeProblems{.points = {8}, .eta = 0}), is_refused_with("eta is 0"));
  EXPECT_THAT(racing(base_case(), {{}}), is_refused_with("methods is empty"));
  EXPECT_THAT(racing(base_case(), {{Sgd{.block = -1}}}), is_refused_with("sgd.block"));
  EXPECT_THAT(racing(EstimateProblem{.free_support = true}), is_refused_with("free_support"));
}

}  // namespace
}  // namespace sower::tests
