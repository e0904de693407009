// Clouds, samples and the measurements on them, against formulas on the host.

#include "host/accuracy/sketch.hpp"
#include "host/solvers/sgd/measurement.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

class Probes : public Conformance {
 protected:
  Vec on_device(const std::vector<double>& values) { return Vec::from_host(*backend_, values); }

  void SetUp() override {
    Conformance::SetUp();
    if (!IsSkipped()) backend_ = make_backend();
  }

  void TearDown() override {
    backend_.reset();
    Conformance::TearDown();
  }

  /// Four points in the plane, the third without mass.
  Cloud four_points() {
    return make_cloud(on_device({0.5, 0.25, 0, 0.25}), on_device({1, 0, 0, 2, 3, 4, 0, 0}), 2);
  }

  std::unique_ptr<Backend> backend_;
};
SOWER_RUN_ON(Probes, every_backend());

TEST_P(Probes, APickKeepsItsCloudsExtent) {
  Cloud cloud = four_points();
  cloud.groups = {0, 1, 2, 4};
  const Cloud picked = select_points(
      cloud, Buffer<Id>::from_host(*backend_, std::vector<Id>{0, 2, 2}), on_device({1, 0, 0}));
  EXPECT_THAT(picked.points.to_host(), testing::ElementsAre(1, 0, 3, 4, 3, 4));
  EXPECT_THAT(picked.squared_norms.to_host(), testing::ElementsAre(1, 25, 25));
  EXPECT_THAT(picked.log_weights.to_host(), testing::ElementsAre(0, -kInfinity, -kInfinity));
  EXPECT_THAT(picked.groups, testing::ElementsAre(0, 1, 1, 3));
  EXPECT_DOUBLE_EQ(picked.squared_radius, std::sqrt(0.5 + 0.25 * 16));
  EXPECT_EQ(picked.squared_reach, 25);
}

TEST_P(Probes, ASampleHasTheDrawsOfItsLaw) {
  const Intake intake = take_in(*backend_, metric_scene(Metric::sqeuclidean, 3, 4500, 2));
  const Cloud& cloud = intake.problem.source;
  const Law law = Law::with_uniform(cloud.weights, cloud.weights, 0.25);
  RandomSource random{3};
  RandomSource same{3};
  const Sample sample = sample_points(cloud, law, 200, random);
  EXPECT_EQ(sample.picks.to_host(), draw_stratified(law.values(), 200, same).to_host());
  EXPECT_EQ(sample.cloud.points.to_host(), gather(cloud.points, sample.picks, 3).to_host());
  EXPECT_TRUE(agree(sample.odds.to_host(), gather(law.values(), sample.picks).to_host(), 1e-18));
  EXPECT_THAT(sample.cloud.weights.to_host(), testing::Each(1.0 / 200));
  EXPECT_NEAR(sum(law.values()), 1, 1e-12);

  const Cloud few = four_points();
  const Sample whole =
      sample_points(few, Law::with_uniform(few.weights, few.weights, 0.75), 4, random);
  EXPECT_TRUE(agree(whole.cloud.weights.to_host(), {0.375, 0.3125, 0, 0.3125}, 1e-16));
}

TEST_P(Probes, ALawThatHasBlownUpStillDrawsItsPoints) {
  const Cloud cloud = four_points();
  RandomSource random;
  for (const double value : {std::nan(""), kInfinity, -1.0, 0.0}) {
    const Vec law = on_device({value, value, value, value});
    EXPECT_THAT(sample_points(cloud, law, 3, random).picks.to_host(),
                testing::Each(testing::AllOf(testing::Ge(0), testing::Lt(4))));
  }
}

TEST_P(Probes, TotalsThatStayOnTheDevice) {
  const Vec values = on_device({1, 3, 4});
  EXPECT_THAT(normalised(values).to_host(), testing::ElementsAre(0.125, 0.375, 0.5));
  EXPECT_THAT(centred(on_device({0.5, 0.5, 0}), values).to_host(), testing::ElementsAre(-1, 1, 2));
  Vec gappy = on_device({2, kInfinity, 4});
  fill_gaps(gappy, on_device({0.5, 0, 0.5}));
  EXPECT_THAT(gappy.to_host(), testing::ElementsAre(2, 3, 4));
  EXPECT_EQ(log_sum_exp(on_device({-kInfinity, -kInfinity})), -kInfinity);
}

TEST_P(Probes, MovesAreSummedAboutTheirMean) {
  const Vec masses = on_device({0.5, 0.25, 0, 0.25});
  const Vec potential = on_device({3, 7, 9, kInfinity});
  const Vec earlier = on_device({1, -1, 0, 0});
  // The moves count as 2, 8, nothing and 0. Their mean is 3.
  const Moves moves(masses, potential, earlier, 2);
  const kernels::MoveSums sums = moves.sums().value();
  EXPECT_DOUBLE_EQ(sums.variance, 9);
  EXPECT_DOUBLE_EQ(sums.excess, 0.25 * 1.5 + 0.25 * 0.5);
  EXPECT_TRUE(
      agree(moves.expected_gradient().to_host(), {40.0 / 92, 34.0 / 92, 0, 18.0 / 92}, 1e-15));
}

/// Every point's residual is 1/2, whichever points are drawn.
TEST_P(Probes, BothKindsFindAKnownResidual) {
  const std::size_t points = 1100;
  Scene scene = metric_scene(Metric::sqeuclidean, 1, points, 5);
  scene.source = {{std::vector<double>(points), 1}};
  scene.support = {{std::vector<double>(5), 1}};
  Intake intake = take_in(*backend_, scene);
  Problem& problem = intake.problem;
  problem.marginal = fixed_marginal();
  DualPoint point{filled(*backend_, problem.source.count, problem.epsilon / 2),
                  filled(*backend_, problem.support.count, 0)};
  Monitor monitor;
  const sower::Passes passes(problem, {problem.epsilon}, monitor);
  RandomSource random;
  Stepper stepper(problem, {problem, {}}, point.clone(), passes.settings());
  const MeasurementContext context{problem, passes, stepper, random};
  SampledProbe sampled(context, point, {}, Partners::sampled);
  EXPECT_FALSE(sampled.is_exact());
  const Target target(problem, point.psi);
  for (const Probe& seen : {sampled.read(), probe(problem, point, target, 64, passes, random)}) {
    EXPECT_NEAR(seen.rows.mean, 0.5, 1e-10);
    EXPECT_NEAR(seen.columns.mean, 0.5, 1e-10);
    EXPECT_NEAR(seen.gradient_norm, std::expm1(0.5) * std::sqrt(1.0 / points + 1.0 / 5), 1e-10);
  }

  // Under the estimator, a psi that is not a number leaves no mass to probe.
  problem.eta = 1;
  problem.marginal = kl_marginal();
  point.psi = filled(*backend_, problem.support.count, std::nan(""));
  const Probe absent = probe(problem, point, Target(problem, point.psi), 64, passes, random);
  EXPECT_FALSE(absent.measured);
  EXPECT_EQ(absent.gradient_norm, kInfinity);
  EXPECT_EQ(absent.likely_error(problem), kInfinity);
}

}  // namespace
}  // namespace sower::tests
