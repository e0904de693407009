// A proven bound is at least the true error. Where no input comes near enough to a bound to show
// the loss of one term, the test holds it to the formula of docs/mathematics.md, and says so.

#include "host/problem/cost_range.hpp"
#include "host/problem/extent.hpp"
#include "host/solvers/sgd/certifier.hpp"
#include "tests/bounds/exact.hpp"

#include <algorithm>

namespace sower::tests {
namespace {

/// What the dense answers may be off by, in KL.
constexpr double kOracleError = 1e-22;

Passes passes_of(Posed& posed, Arithmetic arithmetic) {
  return {posed.problem, {posed.problem.epsilon, arithmetic, 1e-9}, posed.monitor};
}

Wides answer_at(const Problem& problem, const Vec& psi) {
  Wides answer = widened(log_answer(problem, psi));
  for (Wide& value : answer) value = std::exp(value);
  return answer;
}

/// Within `reach` epsilons of `centre`.
Vec random_start(const Posed& posed, Random& random, double reach, double centre = 0) {
  Wides start(posed.problem.support.count);
  for (Wide& value : start)
    value = centre + reach * posed.problem.epsilon * (2 * random.uniform() - 1);
  return posed.vec(start);
}

/// Calls check(sweep, start) along plain sweeps.
template <class Check>
void along_sweeps(Posed& posed, Arithmetic arithmetic, Vec start, int count, const Check& check) {
  const Passes passes = passes_of(posed, arithmetic);
  for (int k = 0; k < count && !testing::Test::HasFailure(); ++k) {
    SCOPED_TRACE(k);
    Sweep sweep(posed.problem, passes, Iterate::of(start.data()));
    check(sweep, start);
    start = std::move(sweep.image);
  }
}

/// Small problems. In the last two, floats come to rest well away from the answer.
std::vector<EstimateProblem> rounding_problems(double eta) {
  std::vector<EstimateProblem> all(4, random_problem(6, 4, 1, 0.2, 0.2 * eta));
  all[1].epsilon = 20;
  all[1].eta = 20 * eta;
  all[2].cost =
      CostMatrix{stretched(cost_table(all[2].source.points, all[2].prior.points), 1, 999)};
  all[3].cost = Metric::euclidean;
  all[3].source.points = in_two_heaps(all[3].source.points, 0.5);
  all[3].prior.points = stretched(all[3].prior.points, 1, 300);
  return all;
}

TEST(SweepBounds, HoldForTheResultAndTheStartDownToRounding) {
  Random random(1);
  for (const double eta : {0.05, 0.5, 1.0, 1.1, 3.0}) {
    for (const EstimateProblem& given : rounding_problems(eta)) {
      SCOPED_TRACE(eta);
      const Wides answer = widened(solve_densely(given).weights);
      Posed posed(request_of(given));
      const auto check = [&](const Sweep& sweep, const Vec& start) {
        const Certificate proof = sweep.certificate();
        EXPECT_GE(proof.error + kOracleError,
                  wide_kl(answer, answer_at(posed.problem, sweep.point.psi)));
        EXPECT_GE(proof.start_error + kOracleError,
                  wide_kl(answer, answer_at(posed.problem, start)));
      };
      for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64})
        along_sweeps(posed, arithmetic, random_start(posed, random, eta), 60, check);
    }
  }
}

TEST(SweepBounds, TheResidualIsWithinTheAllowanceOfTheExactOne) {
  Random random(2);
  for (const double eta : {1e-4, 0.5, 3.0, 1e6}) {
    for (const EstimateProblem& given : rounding_problems(eta)) {
      SCOPED_TRACE(eta);
      Posed posed(request_of(given));
      const auto check = [&](const Sweep& sweep, const Vec& start) {
        const Certificate proof = sweep.certificate();
        const WideSweep exact(posed.problem, widened(start));
        const double residual = wide_kl(exact.marginal, exact.nu);
        if (residual > 1) return;
        EXPECT_NEAR(std::sqrt(proof.residual), std::sqrt(residual), proof.allowance);
        EXPECT_GE(proof.error, residual);
        EXPECT_NEAR(proof.gradient_norm, wide_distance(exact.marginal, exact.start_nu),
                    2 * proof.allowance);
      };
      for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64})
        along_sweeps(posed, arithmetic, random_start(posed, random, std::min(eta, 1.0)), 30, check);
    }
  }
}

// Each of the bounds on a repair is the least for one of these: by a product, by concavity, by
// curvature at a large epsilon, and by paths among forbidden pairs.
TEST(SweepBounds, HoldForTheObjective) {
  Random random(6);
  for (const double eta : {0.5, 3.0, 1e3, kInfinity}) {
    std::vector<EstimateProblem> all = rounding_problems(eta);
    all[3] = all[0];
    all[3].source.points = in_two_heaps(all[3].source.points, 1);
    Table costs = cost_table(all[0].source.points, all[0].prior.points);
    costs[0][1] = costs[2][0] = costs[3][3] = kInfinity;
    all.push_back(all[0]);
    all.back().cost = CostMatrix{costs};
    for (const EstimateProblem& given : all) {
      SCOPED_TRACE(eta);
      const double right = solve_densely(given).objective;
      Posed posed(std::isinf(eta) ? request_of(as_transport(given)) : request_of(given));
      if (!posed.problem.cost.has_geometry())
        posed.problem.cost_range = measure_costs(posed.problem, [] {});
      double last = kInfinity;
      const auto check = [&](const Sweep& sweep, const Vec& /*start*/) {
        const Certificate proof = sweep.certificate();
        EXPECT_NEAR(proof.objective, right, last = proof.objective_error);
      };
      for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64})
        along_sweeps(posed, arithmetic, random_start(posed, random, 0.5), 200, check);
      EXPECT_LT(last, 1e-4 * right);
    }
  }
}

// A constant in the start changes nothing but the rounding.
TEST(SweepBounds, AStartFarFromZero) {
  Random random(3);
  for (const double eta : {0.5, 1.0, 1.01, 3.0, 1e6}) {
    Posed posed(request_of(random_problem(6, 4, 1, 0.2, 0.2 * eta)));
    const auto check = [&](const Sweep& sweep, const Vec& start) {
      const Certificate proof = sweep.certificate();
      const WideSweep exact(posed.problem, widened(start));
      EXPECT_NEAR(std::sqrt(proof.residual), std::sqrt(wide_kl(exact.marginal, exact.nu)),
                  proof.allowance)
          << eta;
    };
    for (int trial = 0; trial < 10; ++trial)
      along_sweeps(posed, Arithmetic::f64, random_start(posed, random, 0.3, 1e8), 1, check);
  }
}

// By the formula.
TEST(SweepBounds, TheAllowanceHasEveryTerm) {
  constexpr double kEpsilon = 0.2;
  constexpr double kEta = 0.5;
  constexpr int kDimension = 2;
  EstimateProblem given = random_problem(6, 5, kDimension, kEpsilon, kEta);
  given.cost = Metric::euclidean;
  Posed posed(request_of(given));
  const Problem& problem = posed.problem;
  Random random(4);
  const auto check = [&](const Sweep& sweep, const Vec& start) {
    const Wides marginal = WideSweep(problem, widened(start)).marginal;
    const double size = weighted_norm(problem.source.weights, sweep.point.a) +
                        weighted_norm(sweep.relevance, sweep.point.psi) +
                        root_mean_square(marginal, widened(sweep.centred_start())) + 20 * kEpsilon;
    const double extent = std::sqrt(problem.source.squared_radius +
                                    weighted_norm(sweep.relevance, problem.support.squared_norms));
    const double pass = 0x1p-24 * ((kDimension + 3) * (size + 2 * extent) / kEpsilon + 80);
    const Certificate proof = sweep.certificate();
    EXPECT_GE(proof.allowance, 0.9999 * 2 * pass * (1 + 2 * kEpsilon / kEta) / std::sqrt(2));
    EXPECT_GE(std::sqrt(proof.error) - std::sqrt(proof.residual), 0.9999 * proof.allowance);
  };
  along_sweeps(posed, Arithmetic::f32, random_start(posed, random, 2), 3, check);
}

void expect_mixed_bound(const Request& request, const WideTable& components) {
  Posed posed(request);
  const Wides answer = wide_mixed_answer(posed.problem, components);
  const auto check = [&](const Sweep& sweep, const Vec& start) {
    const Certificate proof = sweep.certificate();
    EXPECT_GE(proof.error, wide_kl(answer, answer_at(posed.problem, sweep.point.psi)));
    EXPECT_GE(proof.start_error, wide_kl(answer, answer_at(posed.problem, start)));
  };
  Random random(5);
  for (const Arithmetic arithmetic : {Arithmetic::f32, Arithmetic::f64}) {
    for (const double reach : {0.0, 0.3, 10.0})
      along_sweeps(posed, arithmetic, random_start(posed, random, reach), 40, check);
  }
}

TEST(MixedBounds, AMixture) {
  const WideTable components{{0.5, 0.25, 0.25, 0}, {0, 0.125, 0.125, 0.75}, {0, 1, 0, 0}};
  const Matrix columns{{0.5, 0, 0}, {0.25, 0.125, 1}, {0.25, 0.125, 0}, {0, 0.75, 0}};
  for (const double eta : {0.1, 1.0}) {
    const EstimateProblem base = random_problem(6, 4, 1, 0.1, eta);
    expect_mixed_bound(
        request_of(MixtureProblem{base.source, {base.prior.points}, columns, base.cost, 0.1, eta}),
        components);
  }
}

// The residual is about the square of the mass, and the error several times the mass itself.
TEST(MixedBounds, ABarycenterWithMassThatHasYetToCrossAGap) {
  const Matrix ends{{0.0}, {1.0}};
  expect_mixed_bound(request_of(BarycenterProblem{.sources = {{ends}, {ends, {0.505, 0.495}}},
                                                  .prior = {{{0.0}, {0.5}, {1.0}}},
                                                  .epsilon = 0.02,
                                                  .eta = 0.02}),
                     {{0.5, 0, 0, 0.5, 0, 0}, {0, 0.5, 0, 0, 0.5, 0}, {0, 0, 0.5, 0, 0, 0.5}});
}

Request mixture_of_points(const EstimateProblem& base) {
  std::vector<std::int64_t> labels(base.prior.points.rows());
  for (std::size_t j = 0; j < labels.size(); ++j) labels[j] = static_cast<std::int64_t>(j % 2);
  return request_of(
      MixtureProblem{base.source, base.prior, labels, base.cost, base.epsilon, base.eta});
}

// By the formula.
TEST(MixedBounds, HaveEveryTerm) {
  const Posed posed(mixture_of_points(random_problem(6, 4, 1, 0.1, 0.25)));
  const Problem& problem = posed.problem;
  const double bound = problem.marginal->error_bound(
      problem, {.start_residual = 0.04, .answer_change = 0.09, .start_range = 3, .allowance = 0.1});
  const double mismatch = std::sqrt(2) * (0.2 + 0.1);
  EXPECT_GE(bound, 0.9999 * (0.4 * 0.4 + mismatch * (3 + largest_cost(problem)) / (2 * 0.25)));
}

TEST(MixedBounds, NoCostExceedsTheLargest) {
  const Matrix opposite{{1.0, 1.0}, {-1.0, -1.0}};
  const Matrix antipodes{{0.0, 0.0}, {0.0, 180.0}};
  for (const Metric metric : {Metric::sqeuclidean, Metric::euclidean, Metric::manhattan,
                              Metric::cosine, Metric::haversine}) {
    const Matrix& points = metric == Metric::haversine ? antipodes : opposite;
    const Posed posed(request_of(EstimateProblem{{points}, {points}, metric, 1, 1}));
    EXPECT_GE(largest_cost(posed.problem), (1 - 1e-12) * cost_table(points, points, metric)[0][1]);
  }
}

// The first psi starts the reference, which is then still far from the answer or very near it.
TEST(CertifiedAfterwards, AnyPotentialWithAnyNumberOfSweeps) {
  Random random(6);
  for (const double eta : {0.5, 1.0, 2.0, 30.0}) {
    const EstimateProblem given = random_problem(8, 6, 1, 0.02, 0.02 * eta);
    const Wides answer = widened(solve_densely(given).weights);
    Posed posed(request_of(given));
    for (const Index sweeps : {1, 2, 3, 5, 100}) {
      Certifier certifier(posed.problem, {.tolerance = 1e-6}, posed.monitor);
      for (const double reach : {0.0, 0.1, 1.0, 10.0}) {
        Fit fit{.point = {{}, random_start(posed, random, reach * eta)}};
        const double error = wide_kl(answer, answer_at(posed.problem, fit.point.psi));
        certifier.certify(fit, sweeps);
        EXPECT_TRUE(fit.certified);
        EXPECT_GE(fit.error, error) << eta << ", " << sweeps << " sweeps, " << reach;
      }
    }
  }
}

// By the formula, at its best l. Below epsilon, a sweep has no bound of its own on its start.
TEST(CertifiedAfterwards, DonskerAndVaradhansBoundHasEveryTerm) {
  Posed posed(request_of(random_problem(8, 6, 1, 0.1, 0.08)));
  Random random(7);
  const auto check = [&](const Sweep& sweep, const Vec& start) {
    const Wides reference = answer_at(posed.problem, sweep.point.psi);
    const Wides nu = answer_at(posed.problem, start);
    const double known = sweep.certificate().error;
    Wide least = HUGE_VALL;
    for (int percent = 1; percent <= 100; ++percent) {
      const Wide l = percent / 100.0L;
      Wide moment = 0;
      for (std::size_t j = 0; j < nu.size(); ++j)
        moment += reference[j] * std::pow(reference[j] / nu[j], l);
      least = std::min(least, known + (known + std::log(moment)) / l);
    }
    Fit fit{.point = {{}, start.clone()}};
    Certifier(posed.problem, {.tolerance = 1e-12}, posed.monitor).certify(fit, 1);
    EXPECT_GE(fit.error, 0.999 * least);
  };
  along_sweeps(posed, Arithmetic::f64, random_start(posed, random, 1), 4, check);
}

TEST(CertifiedAfterwards, TransportHasTheErrorOfItsOwnPlan) {
  Posed posed(request_of(as_transport(random_problem(8, 6, 1, 0.1, 1))));
  Random random(8);
  Fit fit{.point = {{}, random_start(posed, random, 1)}};
  const WideSweep exact(posed.problem, widened(fit.point.psi));
  Certifier(posed.problem, {}, posed.monitor).certify(fit, 1);
  EXPECT_TRUE(fit.certified);
  EXPECT_GE(fit.error, wide_kl(exact.marginal, exact.start_nu));
}

TEST(CertifiedAfterwards, AMixtureWithoutGeometryHasNoProof) {
  EstimateProblem base = random_problem(6, 4, 1, 0.1, 0.2);
  base.cost = CostMatrix{cost_table(base.source.points, base.prior.points)};
  Posed posed(mixture_of_points(base));
  Fit fit{.point = {{}, posed.vec(Wides(4))}};
  Certifier(posed.problem, {}, posed.monitor).certify(fit, 1000);
  EXPECT_LT(fit.error, kInfinity);
  EXPECT_FALSE(fit.certified);
}

/// Sweeps of a mixture whose answer is at psi = 0, with whatever residuals the test says.
class Drift {
 public:
  static constexpr double kLooseProof = 10;

  explicit Drift(const SolverSettings& settings = {}, const Cost& cost = Metric::sqeuclidean)
      : posed_(mixture_of_points({base_case().source, base_case().prior, cost, 1, 1})),
        estimate_(posed_.problem, settings) {}

  /// Returns the true error.
  double sweep(double off, double residual, double allowance = 0, bool in_doubles = true,
               double proven = kLooseProof) {
    const Vec psi = posed_.vec({off, 0});
    const Problem& problem = posed_.problem;
    estimate_.measure(
        problem.marginal->respond(problem, Iterate::of(psi.data()), problem.epsilon, nullptr)
            .answer());
    estimate_.record({.residual = residual, .allowance = allowance, .error = proven}, in_doubles);
    estimate_.judge(fit);
    return wide_kl({0.5, 0.5}, answer_at(posed_.problem, psi));
  }

  /// The answer stands still while the residual falls from 1 to 1e-6.
  void settle(double allowance = 0) {
    for (int k = 0; k <= 6; ++k) sweep(0, std::pow(10, -k), allowance);
  }

  [[nodiscard]] bool wants_more() const { return estimate_.wants_more_sweeps(); }

  Fit fit;

 private:
  Posed posed_;
  DriftEstimate estimate_;
};

TEST(DriftEstimates, CoverAnErrorThatIsFarAboveTheResidualAtAnyRate) {
  for (const double rate : {0.1, 0.6, 0.93}) {
    Drift drift;
    for (double off = 1; off > 1e-4; off *= rate) {  // NOLINT(bugprone-float-loop-counter)
      const double error = drift.sweep(off, 1e-6 * off * off);
      ASSERT_GE(drift.fit.error, error) << rate << ", " << off;
      EXPECT_EQ(drift.fit.certified, drift.fit.error == Drift::kLooseProof);
    }
    EXPECT_LT(drift.fit.error, 1e-4);
  }
}

TEST(DriftEstimates, AreNoLessThanTheResidualAndItsRounding) {
  Drift drift;
  drift.settle(5e-4);
  EXPECT_NEAR(drift.fit.error, std::pow(1e-3 + 5e-4, 2), 1e-12);
}

TEST(DriftEstimates, AreWithdrawnWhenTheResidualStopsFalling) {
  Drift drift;
  drift.settle();
  for (int k = 0; k < 30; ++k) drift.sweep(0, 1e-6);
  EXPECT_EQ(drift.fit.error, Drift::kLooseProof);
}

TEST(DriftEstimates, TrustAResidualWithinRoundingOnlyInDoubles) {
  Drift floats;
  floats.sweep(0, 0, 1e-5, false);
  floats.sweep(0, 0, 1e-5, false);
  EXPECT_TRUE(floats.wants_more());
  Drift doubles;
  doubles.sweep(0, 0, 1e-5);
  EXPECT_GE(doubles.fit.error, 99 * 1e-10);
  EXPECT_FALSE(doubles.wants_more());
}

TEST(DriftEstimates, AreProofsOnlyWithGeometry) {
  Drift points;
  points.sweep(0, 1e-12, 0, true, 1e-5);
  EXPECT_TRUE(points.fit.certified);
  Drift matrix({}, CostMatrix{{{0.0, 1.0}, {1.0, 0.0}}});
  matrix.sweep(0, 1e-12, 0, true, 1e-5);
  EXPECT_FALSE(matrix.fit.certified);
}

TEST(DriftEstimates, GoOnTowardsAProofIfItIsCheapOrAskedFor) {
  for (const bool certify : {false, true}) {
    for (const bool exact_checks : {false, true}) {
      Drift drift({.certify = certify, .exact_checks = exact_checks});
      drift.settle();
      ASSERT_LE(drift.fit.error, 1e-4);
      EXPECT_EQ(drift.wants_more(), certify || exact_checks);
    }
  }
}

}  // namespace
}  // namespace sower::tests
