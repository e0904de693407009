// The batch kernel alone, whose potentials an ordinary sweep would otherwise mend unseen.

#include "host/api/request.hpp"
#include "host/intake/intake.hpp"
#include "host/solvers/batch/head_starts.hpp"
#include "kernels/devices.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <numeric>

namespace sower::tests {
namespace {

class SmallSolves : public OnBackend {};
SOWER_RUN_ON(SmallSolves, every_backend());

/// KL(plan's second marginal | nu), which is 0 only at the optimum.
double residual_of(const Problem& problem, const Table& costs, const std::vector<double>& psi) {
  const auto scale = [](std::vector<double>& values) {
    const double total = std::reduce(values.begin(), values.end());
    for (double& value : values) value /= total;
    return total;
  };
  std::vector<double> nu = problem.support.weights.to_host();
  const std::vector<double> mu = problem.source.weights.to_host();
  for (std::size_t j = 0; j < nu.size(); ++j) nu[j] *= std::exp((psi[0] - psi[j]) / problem.eta);
  scale(nu);
  Table plan = costs;
  for (std::size_t i = 0; i < mu.size(); ++i) {
    for (std::size_t j = 0; j < nu.size(); ++j)
      plan[i][j] = nu[j] * std::exp((psi[j] - psi[0] - costs[i][j]) / problem.epsilon);
    const double mass = mu[i] * std::pow(scale(plan[i]), problem.epsilon / problem.source_eta);
    for (double& entry : plan[i]) entry *= mass;
  }
  std::vector<double> columns = column_sums(plan);
  scale(columns);
  return kl_divergence(columns, nu);
}

TEST_P(SmallSolves, EveryKindOfMemberIsSolvedInOneCall) {
  struct Member {
    std::size_t rows;
    std::size_t columns;
    int dimension;
    Metric metric;
    double epsilon;
    double eta = HUGE_VAL;
    double source_eta = HUGE_VAL;
  };
  // The third has more columns than a block has threads, and a kernel beyond its shared memory.
  const std::vector<Member> members{
      {9, 7, 2, Metric::sqeuclidean, 0.01},      {3, 20, 11, Metric::sqeuclidean, 0.2, 0.05},
      {33, 131, 1, Metric::manhattan, 0.3, 0.6}, {1, 1, 1, Metric::euclidean, 1},
      {6, 5, 2, Metric::haversine, 20, 100, 60}, {5, 8, 3, Metric::cosine, 0.05, HUGE_VAL, 0.4}};
  const auto host = kernels::make_cpu_backend(1);
  std::vector<Intake> intakes;
  std::vector<Table> costs;
  for (const Member& member : members) {
    EstimateProblem problem = random_problem(member.rows, member.columns, member.dimension, 1, 1);
    problem.cost = member.metric;
    costs.push_back(cost_table(problem.source.points, problem.prior.points, member.metric));
    if (member.metric == Metric::cosine) {
      costs.back()[1][2] = HUGE_VAL;
      problem.cost = CostMatrix{costs.back()};
    }
    Problem& taken = intakes.emplace_back(take_in(*host, request_of(problem).given)).problem;
    taken.epsilon = member.epsilon;
    taken.eta = member.eta;
    taken.source_eta = member.source_eta;
  }
  std::vector<SmallTask> tasks;
  tasks.reserve(intakes.size());
  for (const Intake& intake : intakes) tasks.push_back({&intake.problem, 1e-12, 100});
  const std::vector<HeadStart> starts = find_head_starts(*make_backend(), tasks);
  for (std::size_t k = 0; k < members.size(); ++k) {
    ASSERT_EQ(starts[k].psi.size(), members[k].columns) << k;
    EXPECT_LE(residual_of(intakes[k].problem, costs[k], starts[k].psi), 1e-11) << k;
    EXPECT_LE(starts[k].work.iterations, 25) << k;
  }
}

}  // namespace
}  // namespace sower::tests
