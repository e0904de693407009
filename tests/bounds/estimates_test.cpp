// The errors that multiscale and sgd estimate, and their stopping rules, from the outside. Every
// report is held against the truth, which shows more than the last one of each solve does.

#include "bench/problems/awkward_problems.hpp"
#include "host/api/solve.hpp"
#include "tests/bounds/exact.hpp"

#include <algorithm>

namespace sower::tests {
namespace {

/// What `converged` promises of an estimate.
constexpr double kMostUnderstatement = 3;

problems::KnownProblem awkward_with_answer(std::uint64_t seed, std::size_t points) {
  const problems::KnownProblem posed = problems::awkward_problem(seed, points);
  return problems::with_answer(posed.name, posed.problem, {1e-6, 1e-6, on_one_thread({})});
}

Solution without_exact_checks(Request request, const Options& options) {
  request.exact_checks = false;
  return solve(request, options, kernels::make_cpu_backend(1));
}

/// The largest true error over the estimated one, among the reports after the first; 0 without any.
double worst_report(const problems::KnownProblem& known, const Method& method, const Stop& stop) {
  constexpr double kLoosestOfInterest = 0.1;
  double worst = 0;
  int reports = 0;
  const auto listen = [&](const Progress& progress) {
    if (progress.certified) return Verdict::cancel;
    if (!progress.heartbeat && reports++ > 0 && progress.error < kLoosestOfInterest)
      worst = std::max(worst, kl_divergence(known.answer, progress.weights()) / progress.error);
    return Verdict::proceed;
  };
  without_exact_checks(request_of(known.problem),
                       {.method = method, .stop = stop, .on_progress = listen});
  return worst;
}

TEST(MultiscaleEstimates, EveryLevelAfterTheFirstIsWithinThreeTimesItsError) {
  constexpr int kProblems = 180;
  int estimated = 0;
  for (std::uint64_t seed = 0; seed < kProblems; ++seed) {
    const problems::KnownProblem known = awkward_with_answer(seed, 1200);
    const double worst =
        worst_report(known, Multiscale{}, {.tolerance = 1e-2, .max_iterations = 150});
    EXPECT_LE(worst, kMostUnderstatement) << known.name;
    estimated += worst > 0 ? 1 : 0;
  }
  EXPECT_GE(estimated, kProblems / 4);
}

// Transport's weights never drift from level to level, so the probes stand alone.
TEST(MultiscaleEstimates, TransportsPlanIsWithinThreeTimesItsError) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const TransportProblem problem = as_transport(random_problem(3000, 3000, 3, 0.006, 1, seed));
    const Solution fit = transport(problem, on_one_thread({Multiscale{}, {.tolerance = 3e-2}}));
    EXPECT_TRUE(fit.summary().converged());
    // A sweep's certificate is the error of the plan that it starts from.
    Options one_sweep = on_one_thread({Sinkhorn{}, {.max_iterations = 1}});
    one_sweep.warm_start = fit.potentials();
    EXPECT_LE(transport(problem, one_sweep).summary().error,
              kMostUnderstatement * fit.summary().error);
  }
}

TEST(MultiscaleEstimates, TheFirstLevelIsNeverTheLast) {
  int levels = 0;
  const auto count = [&levels](const Progress& progress) { levels += progress.heartbeat ? 0 : 1; };
  const Solution fit = estimate(
      random_problem(3000, 3000, 2, 0.1, 0.2),
      on_one_thread({.method = Multiscale{}, .stop = {.tolerance = 0.5}, .on_progress = count}));
  EXPECT_TRUE(fit.summary().converged());
  EXPECT_GE(levels, 2);
}

TEST(MultiscaleEstimates, SweepsTakeOverForAProofOrATightToleranceAndKeepTheLimits) {
  const EstimateProblem problem = random_problem(1500, 1500, 2, 0.05, 0.1);
  Options options = on_one_thread({Multiscale{}, {.tolerance = 1e-2, .max_iterations = 100}});
  options.certify = true;
  const Summary asked = estimate(random_problem(4000, 4000, 2, 0.05, 0.1), options).summary();
  EXPECT_TRUE(asked.converged() && asked.certified);
  options = on_one_thread({Multiscale{}, {.tolerance = 1e-12}});
  const Summary tight = estimate(problem, options).summary();
  EXPECT_TRUE(tight.converged() && tight.certified);
  for (std::int64_t most = 1; most < tight.iterations; ++most) {
    options.stop.max_iterations = most;
    const Summary cut = estimate(problem, options).summary();
    EXPECT_EQ(name(cut.status),
              name(cut.error <= 1e-12 ? Status::converged : Status::max_iterations))
        << most;
  }
}

TEST(SketchEstimates, AResultWithNoTimeForAStepSaysHowPoorItIs) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    // Far below epsilon, a small residual is a large error.
    const auto [epsilon, eta] = seed % 2 == 0 ? std::pair(0.01, 0.02) : std::pair(0.3, 0.006);
    const problems::KnownProblem known = problems::with_answer(
        "", random_problem(300, 300, 2, epsilon, eta, seed), {1e-6, 1e-6, on_one_thread({})});
    for (const Method& method : {Method{Sinkhorn{}}, Method{Multiscale{}}, Method{Sgd{}}}) {
      const Solution fit = estimate(known.problem, on_one_thread({method, {.max_seconds = 1e-9}}));
      EXPECT_LE(known.error_of(fit), kMostUnderstatement * fit.summary().error) << seed;
    }
  }
}

// Its reports are many and noisy, and about one solve in thirty has such a report.
TEST(SgdEstimates, FewSolvesHaveAnyReportBeyondThreeTimesItsError) {
  constexpr int kProblems = 630;
  constexpr std::int64_t kPoints = 128;
  int estimated = 0;
  int beyond = 0;
  for (std::uint64_t seed = 0; seed < kProblems; ++seed) {
    const double worst = worst_report(awkward_with_answer(seed, kPoints), Sgd{},
                                      {.tolerance = 3e-4, .max_samples = 512 * kPoints});
    estimated += worst > 0 ? 1 : 0;
    beyond += worst > kMostUnderstatement ? 1 : 0;
  }
  EXPECT_GE(estimated, kProblems / 2);
  EXPECT_LE(beyond, kProblems / 20);
}

TEST(SgdEstimates, AShortSolveAmongFewPartnersIsNoWorseThanThePrior) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const problems::KnownProblem known = problems::with_answer(
        "", random_problem(400, 400, 16, 0.03, 0.06, seed), {1e-6, 1e-6, on_one_thread({})});
    const Solution fit =
        without_exact_checks(request_of(known.problem), {Sgd{}, {.max_samples = 400}});
    EXPECT_LE(known.error_of(fit),
              1.001 * kl_divergence(known.answer, normalised(known.problem.prior.weights, 400)));
  }
}

TEST(SgdEstimates, AListenerDoesNotMoveTheEnd) {
  const EstimateProblem problem = random_problem(64, 64, 2, 0.05, 0.1);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Options options{Sgd{.batch_size = 32, .report_every = 1, .seed = seed}, {.tolerance = 1e-4}};
    const Summary unheard = without_exact_checks(request_of(problem), options).summary();
    options.on_progress = [](const Progress& /*progress*/) {};
    const Summary heard = without_exact_checks(request_of(problem), options).summary();
    EXPECT_EQ(heard.status, unheard.status);
    EXPECT_EQ(heard.samples, unheard.samples);
  }
}

TEST(SgdEstimates, StepsThatRunAwayHaveDivergedWhetherOrNotALimitComesFirst) {
  const EstimateProblem problem = random_problem(24, 20, 2, 0.05, 0.1);
  const auto run = [&problem](double scale, std::int64_t samples, std::uint64_t seed) {
    const Sgd steps{.step = Step::sqrt, .step_scale = scale, .seed = seed};
    return without_exact_checks(request_of(problem),
                                {steps, {.tolerance = 1e-9, .max_samples = samples}})
        .summary();
  };
  constexpr std::int64_t kFew = 3000;
  constexpr std::int64_t kPlenty = 1 << 18;
  int at_the_limit = 0;
  int after_many_checks = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const Summary overflowed = run(1e300, kPlenty, seed);
    EXPECT_EQ(name(overflowed.status), "diverged");
    EXPECT_LT(overflowed.samples, kFew);
    // Steps of this size are often thrown far off without overflowing.
    const Summary cut = run(0.08, kFew, seed);
    if (cut.status != Status::diverged || cut.samples < kFew) continue;
    ++at_the_limit;
    const Summary whole = run(0.08, kPlenty, seed);
    after_many_checks += whole.status == Status::diverged && whole.samples < kPlenty ? 1 : 0;
  }
  EXPECT_GT(at_the_limit, 0);
  EXPECT_GT(after_many_checks, 0);
}

}  // namespace
}  // namespace sower::tests
