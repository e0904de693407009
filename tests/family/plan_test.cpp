#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

#include <algorithm>
#include <numeric>

namespace sower::tests {
namespace {

Table product(const Table& left, const Table& right, bool transposed = false) {
  Table result(transposed ? left[0].size() : left.size(), std::vector<double>(right[0].size()));
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t j = 0; j < right.size(); ++j) {
      for (std::size_t k = 0; k < right[0].size(); ++k)
        result[i][k] += (transposed ? left[j][i] : left[i][j]) * right[j][k];
    }
  }
  return result;
}

Table as_table(const PlanEntries& entries, const Table& like) {
  Table table(like.size(), std::vector<double>(like[0].size()));
  for (std::size_t e = 0; e < entries.rows.size(); ++e)
    table.at(entries.rows[e]).at(entries.columns[e]) += entries.masses[e];
  return table;
}

/// Keeps the entries above bar(row).
template <class Bar>
Table thinned(Table table, const Bar& bar) {
  for (std::vector<double>& row : table)
    std::ranges::replace_if(row, [level = bar(row)](double mass) { return mass <= level; }, 0);
  return table;
}

class Plans : public OnBackend {
 protected:
  static void expect_every_operation(const Plan& plan, const Table& expected) {
    EXPECT_LE(l1_distance(rows_of(plan.dense()), expected), 1e-6);
    Random random(1);
    const Matrix by_column(problems::uniform_cube(expected[0].size(), 5, random), 5);
    const Matrix by_row(problems::uniform_cube(expected.size(), 2, random), 2);
    EXPECT_LE(l1_distance(rows_of(plan.times(by_column)), product(expected, rows_of(by_column))),
              1e-5);
    EXPECT_LE(l1_distance(rows_of(plan.transposed_times(by_row)),
                          product(expected, rows_of(by_row), true)),
              1e-5);

    const PlanEntries top = plan.top(2);
    EXPECT_GE(top.masses[0], top.masses[1]);
    EXPECT_LE(l1_distance(as_table(top, expected), thinned(expected,
                                                           [](std::vector<double> row) {
                                                             std::ranges::sort(row, std::greater());
                                                             return row[2];
                                                           })),
              1e-6);
    const double usual = 1.0 / static_cast<double>(expected.size() * expected[0].size());
    EXPECT_LE(l1_distance(as_table(plan.above(usual), expected),
                          thinned(expected, [=](const auto& /*row*/) { return usual; })),
              1e-6);

    constexpr int kDraws = 40000;
    const Table drawn = as_table(plan.sample(kDraws, 3), expected);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      for (std::size_t j = 0; j < expected[i].size(); ++j) {
        const double mass = expected[i][j];
        ASSERT_NEAR(drawn[i][j], mass, mass > 0 ? 5 * std::sqrt(mass / kDraws) + 4.0 / kDraws : 0)
            << i << ", " << j;
      }
    }
  }

  const Options close_{.stop = {.tolerance = 1e-16}};
};
SOWER_RUN_ON(Plans, shipped_backends());

TEST_P(Plans, EveryOperationUnderEachKindOfCost) {
  EstimateProblem problem = random_problem(11, 9, 2, 0.1, 0.3);
  problem.source.weights = {1, 2, 0, 1, 1, 3, 1, 1, 1, 1, 1};
  const Table expected = solve_densely(problem).plan;
  Table costs = cost_table(problem.source.points, problem.prior.points);
  for (const Cost& cost : {Cost{Metric::sqeuclidean}, Cost{squared_distance_functor()}}) {
    problem.cost = cost;
    expect_every_operation(estimate(problem, close_).plan(), expected);
  }
  costs[0] = {0.3, HUGE_VAL, 0.1, 0.7, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL, HUGE_VAL};
  problem.cost = CostMatrix{costs};
  const Plan plan = estimate(problem, close_).plan();
  expect_every_operation(plan, solve_densely(problem).plan);
  EXPECT_EQ(std::ranges::count(plan.top(100).rows, 0), 3);
}

TEST_P(Plans, MergedPointsGetTheirOwnEntries) {
  EstimateProblem problem = random_problem(5, 600, 1, 0.1, 0.2);
  Table points = rows_of(problem.prior.points);
  for (std::size_t j = 7; j < points.size(); ++j) points[j] = points[j % 7];
  problem.prior.points = points;
  expect_every_operation(estimate(problem, close_).plan(), solve_densely(problem).plan);
  std::swap(problem.source, problem.prior);
  expect_every_operation(estimate(problem, close_).plan(), solve_densely(problem).plan);
}

TEST_P(Plans, NewPointsAreMappedAsTheSourcesOwn) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::cosine, Metric::haversine}) {
    EstimateProblem problem = random_problem(6, 9, 2, metric == Metric::haversine ? 20 : 0.1, 30);
    problem.cost = metric;
    const Plan plan = estimate(problem).plan();
    const Table own = rows_of(problem.source.points);
    const Table map = rows_of(plan.barycentric_map());
    EXPECT_LE(l1_distance(rows_of(plan.barycentric_map(Table{own[4], own[1]})), {map[4], map[1]}),
              1e-9);
  }
}

TEST_P(Plans, PartnersAreDrawnFromTheirOwnRows) {
  EstimateProblem problem = random_problem(2, 9, 2, 0.1, 0.3);
  const Plan plan = estimate(problem, close_).plan();
  const std::vector<double> row = rows_of(plan.dense())[1];
  const double mass = std::accumulate(row.begin(), row.end(), 0.0);
  constexpr int kDraws = 500;
  const std::vector<std::int64_t> drawn =
      plan.partners(Table(kDraws, rows_of(problem.source.points)[1]), 2);
  for (std::int64_t j = 0; j < std::ssize(row); ++j) {
    const double expected = kDraws * row[j] / mass;
    EXPECT_NEAR(std::ranges::count(drawn, j), expected, 4 * std::sqrt(expected) + 1);
  }
  problem = {.source = {.weights = {1, 0, 1}},
             .cost = CostMatrix{{{HUGE_VAL, 1.0}, {HUGE_VAL, HUGE_VAL}, {1.0, HUGE_VAL}}},
             .epsilon = 1};
  EXPECT_EQ(estimate(problem).plan().partners(), (std::vector<std::int64_t>{1, -1, 0}));
}

TEST_P(Plans, AfterMultiscaleTheCellsGiveNearlyTheExactAnswers) {
  if (is_slow()) GTEST_SKIP() << "a billion pairs";
  constexpr std::int64_t kPoints = 33000;
  const EstimateProblem problem = random_problem(kPoints, kPoints, 2, 0.003, 0.006);
  const Plan plan = estimate(problem, {Multiscale{}}).plan().approximate();
  const Plan exact = plan.exact();
  const Matrix& x = problem.source.points;
  const Matrix& y = problem.prior.points;
  EXPECT_LE(l1_distance(rows_of(plan.times(y)), rows_of(exact.times(y))), 6e-4);
  EXPECT_LE(l1_distance(rows_of(plan.transposed_times(x)), rows_of(exact.transposed_times(x))),
            7e-3);
  const PlanEntries top = plan.top(1);
  const PlanEntries best = exact.top(1);
  EXPECT_GE(std::inner_product(top.columns.begin(), top.columns.end(), best.columns.begin(), 0,
                               std::plus(), std::equal_to()),
            0.99 * kPoints);
  const double bar = 0.9 * std::ranges::max(best.masses);
  const PlanEntries large = plan.above(bar);
  EXPECT_NEAR(large.rows.size(), exact.above(bar).rows.size(),
              0.2 * static_cast<double>(large.rows.size()));
  const PlanEntries drawn = plan.sample(200000);
  double cost = 0;
  for (std::size_t e = 0; e < drawn.rows.size(); ++e) {
    for (const int k : {0, 1})
      cost += drawn.masses[e] * std::pow(x(drawn.rows[e], k) - y(drawn.columns[e], k), 2);
  }
  EXPECT_NEAR(cost, 0.003, 4e-4);
}

TEST_P(Plans, Refusals) {
  const Solution fit = estimate(base_case());
  const Plan plan = fit.plan();
  EXPECT_THAT([&] { return plan.times({{1.0}}); }, is_refused_with("values is 1 x 1", "2 support"));
  EXPECT_THAT(([&] { return plan.transposed_times({{1.0}, {NAN}}); }),
              is_refused_with("values(1, 0)"));
  EXPECT_THAT(([&] { return plan.barycentric_map({{1.0, 2.0}}); }), is_refused_with("dimension 2"));
  EXPECT_THAT([&] { return plan.top(0); }, is_refused_with("at least 1"));
  EXPECT_THAT([&] { return plan.above(-1); }, is_refused_with("negative"));
  EXPECT_THAT([&] { return plan.sample(std::int64_t{1} << 40); }, is_refused_with("limit"));
  EXPECT_THAT([&] { return fit.plan(1); }, is_refused_with("input is 1"));
}

TEST(Divergence, IsZeroForEqualMeasuresAndAShiftsSquareForAShift) {
  const Measure points = random_problem(40, 1, 1, 1, 1).source;
  Table moved = rows_of(points.points);
  for (auto& point : moved) point[0] += 0.3;
  EXPECT_NEAR(sinkhorn_divergence({points, points, Metric::sqeuclidean, 0.05}).value, 0, 1e-10);
  const Divergence shifted = sinkhorn_divergence({points, {moved, points.weights}});
  EXPECT_TRUE(shifted.converged());
  EXPECT_NEAR(shifted.value, 0.09, 1e-8);
  EXPECT_THAT([] { sinkhorn_divergence({.cost = CostMatrix{{{1.0}}}}); },
              is_refused_with("Metric"));
}

}  // namespace
}  // namespace sower::tests
