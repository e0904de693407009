#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <numeric>

namespace sower::tests {
namespace {

class Unbalanced : public OnBackend {
 protected:
  static TransportProblem relaxed(std::size_t rows, std::size_t columns,
                                  std::optional<double> source, std::optional<double> support) {
    TransportProblem problem = as_transport(random_problem(rows, columns, 2, 0.1, 1));
    problem.relax_source = source;
    problem.relax_support = support;
    return problem;
  }
};
SOWER_RUN_ON(Unbalanced, shipped_backends());

/// Plain scaling of the plan as it is stated, with no normalising and no translation.
Table scaled_plan(const TransportProblem& problem) {
  const double epsilon = problem.epsilon.value();
  const Table a = rows_of(problem.source.weights.values());
  const Table b = rows_of(problem.target.weights.values());
  Table plan = cost_table(problem.source.points, problem.target.points);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j)
      plan[i][j] = a[i][0] * b[j][0] * std::exp(-plan[i][j] / epsilon);
  }
  std::vector<double> u(a.size(), 1);
  std::vector<double> v(b.size(), 1);
  const auto rescale = [epsilon](double& scaling, double wanted, double sum,
                                 std::optional<double> relax) {
    const double before = scaling;
    scaling = std::pow(scaling * wanted / sum, relax ? *relax / (*relax + epsilon) : 1);
    return scaling / before;
  };
  for (int sweep = 0; sweep < 300; ++sweep) {
    for (std::size_t i = 0; i < a.size(); ++i) {
      const double by =
          rescale(u[i], a[i][0], std::reduce(plan[i].begin(), plan[i].end()), problem.relax_source);
      for (double& entry : plan[i]) entry *= by;
    }
    const std::vector<double> sums = column_sums(plan);
    for (std::size_t j = 0; j < b.size(); ++j) {
      const double by = rescale(v[j], b[j][0], sums[j], problem.relax_support);
      for (std::vector<double>& row : plan) row[j] *= by;
    }
  }
  return plan;
}

TEST_P(Unbalanced, EitherSideOrBoth) {
  for (const TransportProblem& problem :
       {relaxed(9, 6, 0.5, 0.3), relaxed(5, 7, 0.5, {}), relaxed(5, 7, {}, 0.4)}) {
    const Table exact = scaled_plan(problem);
    const std::vector<double> sums = column_sums(exact);
    const Solution fit = transport(problem, {.stop = {.tolerance = 1e-14}});
    EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
    EXPECT_NEAR(fit.summary().mass, std::reduce(sums.begin(), sums.end()), 1e-9);
    EXPECT_LE(l1_distance(fit.weights(), sums), 1e-5);
    EXPECT_LE(l1_distance(rows_of(fit.plan().dense()), exact), 1e-5);
  }
}

TEST_P(Unbalanced, SgdFollowsARelaxedSource) {
  TransportProblem problem = relaxed(12, 10, 0.1, 0.2);
  problem.source.weights = std::vector(12, 1.0);
  const std::vector<double> exact = normalised(column_sums(scaled_plan(problem)), 10);
  for (const std::int64_t block : {1, 8}) {
    const Solution fit =
        transport(problem, {Sgd{.block = block}, {.tolerance = is_slow() ? 1e-2 : 1e-4}});
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_EQ(fit.summary().method, "sgd");
    EXPECT_LE(kl_divergence(exact, normalised(fit.weights(), 10)), fit.summary().error);
  }
}

}  // namespace
}  // namespace sower::tests
