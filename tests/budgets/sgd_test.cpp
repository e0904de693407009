// How often sgd may wait for a GPU.

#include "host/solvers/sgd/sgd.hpp"
#include "host/api/solve.hpp"
#include "host/marginals/marginal.hpp"
#include "tests/conformance/scene.hpp"
#include "tests/support/counting_backend.hpp"

namespace sower::tests {
namespace {

using testing::Le;

struct Reports {
  /// From each to the next, without the last, which may check the result by sweeps.
  std::vector<Demands> demands;
  Summary summary;
};

Reports reports_of(const Request& request, const Sgd& sgd, const Stop& stop) {
  const auto backend = std::make_shared<CountingBackend>();
  std::vector<Demands> totals;
  const auto note = [&](const Progress& progress) {
    if (!progress.heartbeat) totals.push_back(backend->demands());
  };
  Reports reports;
  reports.summary =
      solve(request, {.method = sgd, .stop = stop, .on_progress = note}, backend).summary();
  for (std::size_t k = 1; k + 1 < totals.size(); ++k)
    reports.demands.push_back(totals[k] - totals[k - 1]);
  return reports;
}

void expect_each_takes(std::int64_t waits, const Reports& reports, std::int64_t most_repeats = 0) {
  ASSERT_GE(reports.demands.size(), 6U);
  std::int64_t repeats = 0;
  for (const Demands& report : reports.demands) {
    EXPECT_EQ(report.waits, waits * report.gradients);
    repeats += report.gradients - 1;
  }
  EXPECT_THAT(repeats, Le(most_repeats));
}

/// Its probes meet the whole other side.
EstimateProblem small_problem() { return random_problem(2600, 2200, 2, 0.1, 0.2); }
/// More source points than two batches of partners.
EstimateProblem sampled_problem() { return random_problem(40000, 2200, 2, 0.1, 0.2); }

constexpr Stop kFewReports{.tolerance = 1e-12, .max_iterations = 16};

TEST(SgdBudget, AReportOfTheLogStepTakesOneWait) {
  const EstimateProblem problem = sampled_problem();
  for (const Request& request : {request_of(problem), request_of(as_transport(problem))}) {
    for (const std::int64_t block : {1, 32})
      expect_each_takes(1, reports_of(request, {.report_every = 2, .block = block}, kFewReports),
                        block == 1 ? 1 : 0);
  }
}

TEST(SgdBudget, SoDoesEachCheckOfASolveThatConverges) {
  const Reports reports = reports_of(request_of(small_problem()), {}, {.tolerance = 1e-5});
  EXPECT_TRUE(reports.summary.converged());
  expect_each_takes(1, reports);
}

TEST(SgdBudget, SoDoTheAdditiveSteps) {
  // The first reports of single pairs are the noisiest.
  constexpr std::int64_t kMostRepeats = 3;
  for (const Step step : {Step::inverse, Step::sqrt}) {
    const Sgd sgd{.step = step, .step_scale = 0.1, .report_every = 2};
    expect_each_takes(1, reports_of(request_of(sampled_problem()), sgd, kFewReports), kMostRepeats);
  }
}

TEST(SgdBudget, SoDoesAMixture) {
  const EstimateProblem clouds = sampled_problem();
  std::vector<std::int64_t> labels(clouds.prior.points.rows());
  for (Index j = 0; j < std::ssize(labels); ++j) labels[j] = j % 3;
  const MixtureProblem problem{clouds.source, clouds.prior, labels, Metric::sqeuclidean, 0.1, 0.2};
  expect_each_takes(1,
                    reports_of(request_of(problem), {.report_every = 2, .block = 32}, kFewReports));
}

/// The host must know how many of each sample's points are in each group.
TEST(SgdBudget, ABarycentersReportTakesTwo) {
  const EstimateProblem clouds = small_problem();
  const BarycenterProblem problem{{clouds.source, clouds.prior}, {3, 1}, clouds.prior,
                                  Metric::sqeuclidean,           0.1,    0.2};
  expect_each_takes(2,
                    reports_of(request_of(problem), {.report_every = 2, .block = 32}, kFewReports));
}

TEST(SgdBudget, BetweenReportsItWaitsForEachQuarterSecondOfWork) {
  const Request request = request_of(random_problem(320, 320, 2, 0.1, 0.2));
  const auto waits_in = [&request](std::int64_t batches) {
    const Sgd sgd{.batch_size = 4, .report_every = batches, .block = 1};
    return reports_of(request, sgd, {.tolerance = 1e-12, .max_iterations = 3 * batches})
        .demands.at(0)
        .waits;
  };
  // A batch counts for at least its launch, which is 1e-5 seconds.
  EXPECT_EQ(waits_in(20000), 1);
  EXPECT_EQ(waits_in(30000), 2);
}

struct Solved {
  Status status;
  bool is_measured;
  std::int64_t waits;
};

/// Without the intake and the summary.
Solved solve_alone(const Sgd& sgd, const Stop& stop) {
  CountingBackend backend;
  Intake intake = take_in(backend, metric_scene(Metric::sqeuclidean, 2, 40000, 2200));
  Problem& problem = intake.problem;
  problem.eta = 2 * problem.epsilon;
  problem.marginal = kl_marginal();
  Monitor monitor(stop, {}, 0, Monitor::Clock::now());
  Checkpointer none;
  const Demands before = backend.demands();
  const Fit fit = solve_by_sgd(
      problem, sgd, {},
      {{.tolerance = 1e-12, .exact_checks = false}, monitor, none, [](const Message&) {}});
  return {fit.status, fit.measured && std::isfinite(fit.error + fit.gradient_norm),
          (backend.demands() - before).waits};
}

TEST(SgdBudget, TheStartTakesEightWaits) {
  EXPECT_EQ(solve_alone({}, {.max_iterations = 1}).waits, 8 + 1);
}

TEST(SgdBudget, PotentialsThatBlowUpAreSafeToMeasure) {
  const Solved solved = solve_alone({.step = Step::sqrt, .step_scale = 1e6}, {});
  EXPECT_EQ(name(solved.status), "diverged");
  EXPECT_TRUE(solved.is_measured);
  // No more than a solve that ends at its first check in good health.
  const Solved healthy =
      solve_alone({.step = Step::sqrt, .step_scale = 1e-6}, {.max_iterations = 1});
  EXPECT_THAT(solved.waits, Le(healthy.waits));
}

}  // namespace
}  // namespace sower::tests
