// Each sign of error that an estimate is made of, alone. In a whole solve they come together, and
// one covers for the loss of another.

#include "host/accuracy/estimates.hpp"
#include "tests/bounds/exact.hpp"

namespace sower::tests {
namespace {

Request estimator_at(double eta) { return request_of(random_problem(4, 4, 1, 1, eta)); }

Request two_classes() {
  const EstimateProblem clouds = base_case();
  return request_of(
      MixtureProblem{clouds.source, clouds.prior, std::vector<std::int64_t>{0, 1}, {}, 1, 2});
}

Probe with_variance(double variance) {
  Probe seen;
  seen.rows.variance = seen.columns.variance = variance;
  return seen;
}

TEST(Signals, MisplacedMassCountsInFullInEveryEstimate) {
  Probe outliers;
  outliers.outlier_error = 0.01;
  for (const Request& request : {estimator_at(2), two_classes()}) {
    const Posed posed(request);
    EXPECT_GE(error_without_drift(posed.problem, outliers), 0.01);
    EXPECT_GE(error_of_steps(posed.problem, outliers, {.steps = 10}), 0.01);
    EXPECT_GE(error_of_level(posed.problem, outliers, {}), 0.01);
  }
}

TEST(Signals, MassThatIsStillMovingCountsInFullInSgdsEstimate) {
  const Posed posed(estimator_at(2));
  Probe unsettled;
  unsettled.unsettled_mass = 0.01;
  EXPECT_GE(error_of_steps(posed.problem, unsettled, {.steps = 10}), 0.01);
  EXPECT_GE(error_of_steps(posed.problem, {}, {.travelling_mass = 0.01, .steps = 10}), 0.01);
}

/// An answer that closes in like one over the work has as far to go as it has just come.
TEST(Signals, CoupledColumnsAreNoNearerThanTheirDrift) {
  const Posed posed(two_classes());
  EXPECT_GE(error_of_steps(posed.problem, {}, {.divergence = 0.01, .steps = 10}), 0.01);
  EXPECT_GE(error_of_level(posed.problem, {}, {.divergence = 0.04, .growth = 4, .order = 1.4}),
            0.01);
}

TEST(Signals, ALevelsDriftRaisesItsEstimateAsFarAsItsResidualsAllow) {
  const Posed posed(estimator_at(8));
  const Probe seen = with_variance(0.01);
  ASSERT_LT(smooth_error_of_level(posed.problem, seen), 0.005);
  EXPECT_DOUBLE_EQ(error_of_level(posed.problem, seen, {.divergence = 0.04, .growth = 4}), 0.01);
  EXPECT_EQ(error_of_level(posed.problem, seen, {.divergence = 100, .growth = 4}),
            seen.cautious_error(posed.problem));
}

/// The documented formula, since no bound is known between the two kinds of residual.
TEST(Signals, AStiffPriorIsTrustedLessToDampALevelsResiduals) {
  const Posed posed(estimator_at(32));
  const Probe seen = with_variance(0.01);
  EXPECT_DOUBLE_EQ(smooth_error_of_level(posed.problem, seen),
                   4 * seen.likely_error(posed.problem));
}

/// One light point gets e^8 times its mass. That is a percent of the whole, of which the variance
/// and the difference between the two sides' means show next to nothing.
TEST(Signals, ProbesFindTheMassOnALightPointOfEitherSide) {
  constexpr int kPoints = 20;
  constexpr double kExcess = 8;
  for (const bool in_source : {true, false}) {
    EstimateProblem clouds = random_problem(kPoints, kPoints, 1, 10, 1);
    std::vector<double> weights(kPoints, 1);
    weights[0] = 0.01 * (kPoints - 1) / std::exp(kExcess);
    (in_source ? clouds.source : clouds.prior).weights = weights;
    Posed posed(request_of(as_transport(clouds)));
    const Problem& problem = posed.problem;
    const Passes passes(problem, {problem.epsilon, Arithmetic::f64, 1e-12}, posed.monitor);
    RoundTrip exact = passes.round_trip(combine({{problem.epsilon, problem.support.log_weights}}));
    DualPoint point{std::move(exact.a), std::move(exact.psi)};
    Wides bump(kPoints);
    bump[0] = kExcess * problem.epsilon;
    Vec& raised = in_source ? point.a : point.psi;
    raised = combine({{1, raised}, {1, posed.vec(bump)}});

    RandomSource random;
    const Probe seen = probe(problem, point, Target(problem, point.psi), kPoints, passes, random);
    // Its part in the KL of the plan's marginal.
    EXPECT_GE(seen.outlier_error, 0.9 * 0.01 * (kExcess - 1)) << in_source;
  }
}

}  // namespace
}  // namespace sower::tests
