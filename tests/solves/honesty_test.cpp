// A run that says `converged` on an estimate must be within three times its tolerance.

#include "bench/problems/honesty.hpp"
#include "host/compare/product_problems.hpp"
#include "tests/support/dense.hpp"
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
  EXPECT_GE(tallies[0].estimated, 0.9 * 210);
}

TEST(Honesty, SgdOfSinglePairs) {
  const auto tallies = expect_honesty({Sgd{.block = 1}, false, 0, 210, 256, {3e-2, 3e-3}});
  EXPECT_GE(tallies[0].estimated, 0.8 * 210);
}

// With more points than the probes, and outliers that they seldom meet.
TEST(Honesty, SgdBeyondItsProbes) { expect_honesty({Sgd{}, false, 0, 42, 2500, {2e-3}}); }

// These have a handful of source points in a far cluster, and eta from 5 to 20 times epsilon. The
// cluster's mass stays wrong for a long time, while the answer barely drifts.
TEST(Honesty, SgdWhereAFarClusterStandsStill) {
  int converged = 0;
  for (const std::uint64_t problem : {103, 138, 243}) {
    for (const std::uint64_t seed : {0, 5}) {
      const problems::Audit audit{Sgd{.seed = seed}, false, problem, 1, 3000, {1e-3, 4e-4}};
      for (const Tally& tally : run_audit(audit)) {
        EXPECT_LE(tally.worst, 3) << "at " << tally.tolerance << ", " << tally.worst_name;
        converged += tally.estimated;
      }
    }
  }
  EXPECT_GE(converged, 10);
}

TEST(Honesty, SgdTransport) { expect_honesty({Sgd{}, true, 210, 35, 256, {3e-2}}); }

TEST(Auto, TakesTheFastestMethodForLargeProblemsAndMeetsTheTolerance) {
  for (const auto& [dimension, epsilon] : {std::pair{2, 0.001}, {3, 0.01}, {8, 0.1}, {64, 0.5}}) {
    const auto known = problems::product_problem(16, dimension, epsilon, 2 * epsilon);
    const auto solved_by = [&known](const Method& method) {
      const Solution fit = estimate(known.problem, {.method = method, .device = Device::cpu()});
      EXPECT_TRUE(fit.summary().converged());
      EXPECT_LE(known.error_of(fit), 3e-4) << known.name;
      EXPECT_NEAR(fit.summary().objective, known.objective, 2e-3 * fit.summary().epsilon)
          << known.name;
      return fit.summary();
    };
    const Summary chosen = solved_by(Auto{});
    // Gridded sweeps are about as quick as levels, and prove their answer.
    if (dimension <= 3) {
      EXPECT_EQ(chosen.method, "sinkhorn");
      EXPECT_TRUE(chosen.certified);
    } else {
      EXPECT_EQ(chosen.method, dimension == 64 ? "sgd" : "multiscale");
      EXPECT_LT(chosen.pair_evaluations, std::int64_t{1} << 32) << known.name;
    }
    if (chosen.method != "multiscale") {
      EXPECT_LT(solved_by(Multiscale{}).pair_evaluations, std::int64_t{1} << 32) << known.name;
    }
  }
}

TEST(Auto, TakesSgdWhereItNeedsAboutOnePassAndSweepsWhereItStalls) {
  auto known = problems::product_problem(14, 64, 0.5, 1);
  Options options{.device = Device::cpu()};
  const Solution sampled = estimate(known.problem, options);
  EXPECT_EQ(sampled.summary().method, "sgd");
  EXPECT_TRUE(sampled.summary().converged());
  EXPECT_LE(known.error_of(sampled), 3e-4);

  // A light part of the source, which the choice does not see, has one partner a point.
  Table source = rows_of(known.problem.source.points);
  for (std::size_t i = 0; i < source.size(); i += 8) {
    for (double& value : source[i]) value *= 30;
  }
  known.problem.source.points = source;
  bool sampled_first = false;
  options.on_progress = [&](const Progress& progress) { sampled_first |= progress.samples > 0; };
  const Summary swept = estimate(known.problem, options).summary();
  EXPECT_TRUE(sampled_first);
  EXPECT_EQ(swept.method, "sinkhorn");
  EXPECT_TRUE(swept.converged() && swept.certified);
}

TEST(Auto, TakesLevelsForCloudsThatFillFewOfTheirDimensions) {
  auto known = problems::product_problem(14, 3, 0.1, 0.2);
  for (Matrix* points : {&known.problem.source.points, &known.problem.prior.points}) {
    Table padded = rows_of(*points);
    for (std::vector<double>& row : padded) row.resize(64);
    *points = padded;
  }
  const Solution fit = estimate(known.problem, {.device = Device::cpu()});
  EXPECT_EQ(fit.summary().method, "multiscale");
  EXPECT_EQ(fit.summary().samples, 0);
  EXPECT_LE(known.error_of(fit), 3e-4);
}

}  // namespace
}  // namespace sower::tests
