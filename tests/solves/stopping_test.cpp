#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

class Stopping : public OnBackend {
 protected:
  static void expect_stopped(const Solution& fit, Status status) {
    const Summary& summary = fit.summary();
    EXPECT_EQ(name(summary.status), name(status)) << summary.method;
    EXPECT_TRUE(std::isfinite(summary.objective + summary.error + summary.gradient_norm));
    EXPECT_NEAR(l1_distance(fit.weights(), std::vector<double>(fit.weights().size())), 1, 1e-12);
    EXPECT_TRUE(std::isfinite(fit.plan().barycentric_map()(0, 0)));
  }

  static constexpr std::array<Method, 3> kMethods{Sinkhorn{}, Sgd{}, Multiscale{}};
  EstimateProblem problem_ = random_problem(700, 650, 2, 0.02, 0.4);
};
SOWER_RUN_ON(Stopping, shipped_backends());

TEST_P(Stopping, EachLimitGivesItsStatusAndTheResultSoFar) {
  for (const Method& method : kMethods) {
    const Solution few = estimate(problem_, {method, {.tolerance = 1e-12, .max_iterations = 2}});
    expect_stopped(few, Status::max_iterations);
    EXPECT_EQ(few.summary().iterations, 2);
    expect_stopped(estimate(problem_, {method, {.max_seconds = 1e-9}}), Status::max_seconds);
  }
  const Solution sampled = estimate(problem_, {Sgd{}, {.max_samples = 1234}});
  expect_stopped(sampled, Status::max_samples);
  EXPECT_EQ(sampled.summary().samples, 1234);
}

TEST_P(Stopping, TheCallbackCanCancel) {
  for (const Method& method : kMethods) {
    int reports = 0;
    const auto cancel_at_first_report = [&](const Progress& progress) {
      reports += progress.heartbeat ? 0 : 1;
      return reports == 0 ? Verdict::proceed : Verdict::cancel;
    };
    expect_stopped(estimate(problem_, {.method = method,
                                       .stop = {.tolerance = 1e-12},
                                       .on_progress = cancel_at_first_report}),
                   Status::cancelled);
    EXPECT_EQ(reports, 1);
  }
}

TEST_P(Stopping, TheCallbacksExceptionReachesTheCaller) {
  const auto object = [](const Progress& /*progress*/) { throw std::domain_error("enough"); };
  EXPECT_THROW(estimate(problem_, {.on_progress = object}), std::domain_error);
}

TEST_P(Stopping, SgdReportsTheGradientNormBetweenBatches) {
  std::vector<Progress> reports;
  const Solution fit = estimate(random_problem(30, 30, 2, 0.1, 0.2),
                                {.method = Sgd{.batch_size = 256, .report_every = 4},
                                 .stop = {.tolerance = 1e-9, .max_samples = 16384},
                                 .on_progress = [&](const Progress& progress) {
                                   if (!progress.heartbeat) reports.push_back(progress);
                                 }});
  ASSERT_EQ(reports.size(), 16U);
  for (std::size_t k = 0; k < reports.size(); ++k) EXPECT_EQ(reports[k].iterations, 4 * (k + 1));
  EXPECT_LT(reports.back().gradient_norm, reports.front().gradient_norm / 2);
  EXPECT_EQ(reports.back().error, fit.summary().error);
}

TEST(Cpu, ListeningDoesNotChangeTheResult) {
  const EstimateProblem problem = random_problem(300, 300, 2, 0.05, 0.1);
  Options options{.method = Sgd{}, .device = Device::cpu()};
  const Solution unheard = estimate(problem, options);
  options.on_progress = [](const Progress& /*progress*/) {};
  EXPECT_EQ(estimate(problem, options).weights(), unheard.weights());
}

}  // namespace
}  // namespace sower::tests
