// A run that says `converged` on an estimate must be within three times its tolerance.

#include "bench/problems/honesty.hpp"
#include "bench/problems/product_problems.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

using problems::Tally;

std::vector<Tally> expect_honesty(const problems::Audit& audit) {
  std::vector<Tally> tallies = run_audit(audit);
  for (const Tally& tally : tallies) {
    EXPECT_LE(tally.worst, 3) << "at " << tally.tolerance << ", " << tally.worst_name;
    EXPECT_GT(tally.estimated, 0) << tally.tolerance;
  }
  return tallies;
}

TEST(Honesty, Multiscale) {
  const auto tallies = expect_honesty({Multiscale{}, false, 0, 210, 4096, {3e-2, 3e-3, 3e-4}});
  EXPECT_GE(tallies[0].estimated, 0.9 * 210);
  for (const Tally& tally : tallies) EXPECT_EQ(tally.converged, 210);
}

TEST(Honesty, MultiscaleTransport) {
  expect_honesty({Multiscale{}, true, 210, 35, 3000, {3e-2, 3e-3}});
}

TEST(Honesty, Sgd) {
  const auto tallies = expect_honesty({Sgd{}, false, 0, 210, 256, {3e-2, 3e-3}});
  EXPECT_GE(tallies[0].estimated, 0.8 * 210);
}

TEST(Honesty, SgdTransport) { expect_honesty({Sgd{}, true, 210, 35, 256, {3e-2}}); }

TEST(Auto, TakesMultiscaleForLargeProblemsAndMeetsTheTolerance) {
  for (const auto& [dimension, epsilon] : {std::pair{2, 0.001}, {3, 0.01}, {8, 0.1}, {64, 0.5}}) {
    const auto known = problems::product_problem(16, dimension, epsilon, 2 * epsilon);
    const Solution fit = estimate(known.problem, {.device = Device::cpu()});
    EXPECT_EQ(fit.summary().method, "multiscale");
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_LE(known.error_of(fit), 3e-4) << known.name;
    EXPECT_NEAR(fit.summary().objective, known.objective, 2e-3 * epsilon) << known.name;
    EXPECT_LT(fit.summary().pair_evaluations, std::int64_t{1} << 32) << known.name;
  }
}

}  // namespace
}  // namespace sower::tests
