// What sgd promises beyond its answer: its reports, its limits, and its conduct when it fails.

#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"
#include "tests/support/functors.hpp"

namespace sower::tests {
namespace {

class Sampling : public OnBackend {
 protected:
  static std::vector<double> answer_to(const EstimateProblem& problem) {
    return sower::estimate(problem, {Sinkhorn{}, {.tolerance = 1e-9}, Device::cpu()}).weights();
  }
};
SOWER_RUN_ON(Sampling, shipped_backends());

TEST_P(Sampling, SamplesCountDrawsAndPairsCountTheirSquares) {
  const auto work_of = [](const Sgd& sgd) {
    std::vector<Progress> reports;
    estimate(random_problem(40, 40, 2, 0.2, 0.6), {.method = sgd,
                                                   .stop = {.tolerance = 1e-12, .max_samples = 128},
                                                   .on_progress = [&](const Progress& progress) {
                                                     if (!progress.heartbeat)
                                                       reports.push_back(progress);
                                                   }});
    EXPECT_EQ(reports.at(1).samples - reports.at(0).samples, 32);
    // Less the report's own probes, which meet every pair both ways.
    return reports.at(1).pair_evaluations - reports.at(0).pair_evaluations - 2 * 40 * 40;
  };
  EXPECT_EQ(work_of({.batch_size = 32, .report_every = 1, .block = 1}), 32);
  EXPECT_EQ(work_of({.batch_size = 32, .report_every = 1, .block = 10}), 3 * 100 + 4);
  EXPECT_EQ(work_of({.step = Step::sqrt, .step_scale = 0.01, .batch_size = 32, .report_every = 1}),
            32);
}

TEST_P(Sampling, CrossedDrawsSolveEveryProblem) {
  const std::size_t points = is_slow() ? 12 : 300;
  const double tolerance = is_slow() ? 0.01 : 1e-3;
  const Options crossed{Sgd{.block = 32}, {.tolerance = tolerance}};
  const auto expect_near = [&](const Solution& fit, const Solution& exact) {
    EXPECT_EQ(name(fit.summary().status), "converged");
    EXPECT_GT(fit.summary().pair_evaluations, 30 * fit.summary().samples);
    EXPECT_LE(kl_divergence(exact.weights(), fit.weights()), 3 * tolerance);
    EXPECT_NEAR(fit.summary().objective, exact.summary().objective, 0.01);
  };
  const Options swept{.device = Device::cpu()};
  EstimateProblem problem = random_problem(points + 5, points, 2, 0.2, 0.4);
  expect_near(transport(as_transport(problem), crossed),
              sower::transport(as_transport(problem), swept));
  Random random(3);
  const BarycenterProblem inputs{{problem.source, random_measure(points / 2, 2, random)},
                                 {3, 1},
                                 problem.prior,
                                 Metric::sqeuclidean,
                                 0.2,
                                 0.3};
  expect_near(barycenter(inputs, crossed), sower::barycenter(inputs, swept));
  std::vector<std::int64_t> labels(points);
  for (std::size_t j = 0; j < points; ++j) labels[j] = problem.prior.points(j, 0) > 0.5 ? 1 : 0;
  const MixtureProblem classes{problem.source,      problem.prior, labels,
                               Metric::sqeuclidean, 0.2,           0.2};
  expect_near(mixture(classes, crossed), sower::mixture(classes, swept));
  const DeconvolveProblem noisy{problem.source, 0.3, problem.prior, 0.2};
  expect_near(deconvolve(noisy, crossed), sower::deconvolve(noisy, swept));

  const Solution exact = sower::estimate(problem, swept);
  Options additive = crossed;
  additive.method = Sgd{.step = Step::sqrt, .step_scale = 0.4, .block = 32};
  if (!is_slow()) expect_near(estimate(problem, additive), exact);
  for (const Cost& cost :
       {Cost{CostMatrix{cost_table(problem.source.points, problem.prior.points)}},
        Cost{squared_distance_functor()}}) {
    problem.cost = cost;
    expect_near(estimate(problem, crossed), exact);
  }
}

/// Of both blocks of the dual's gradient, from the result's own potentials.
double true_gradient_norm(const EstimateProblem& problem, const Solution& fit) {
  const auto [a, b] = fit.potentials();
  const std::vector<double> mu = normalised(problem.source.weights, a.size());
  const std::vector<double> beta = normalised(problem.prior.weights, b.size());
  const Table costs = cost_table(problem.source.points, problem.prior.points);
  std::vector<double> columns = fit.weights();
  double squares = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    double row = mu[i];
    for (std::size_t j = 0; j < b.size(); ++j) {
      const double mass =
          mu[i] * beta[j] * std::exp((a[i] + b[j] - costs[i][j]) / *problem.epsilon);
      row -= mass;
      columns[j] -= mass;
    }
    squares += row * row;
  }
  for (const double column : columns) squares += column * column;
  return std::sqrt(squares);
}

TEST_P(Sampling, TheGradientNormIsWithinAQuarterWithOrWithoutAListener) {
  if (is_slow()) GTEST_SKIP() << "more points than the probes";
  EstimateProblem problem = random_problem(2600, 1400, 2, 0.02, 0.04);
  std::vector<double> uneven(2600);
  Random random(5);
  for (double& weight : uneven) weight = std::pow(random.uniform(), -0.8);
  for (const std::int64_t block : {1, 64}) {
    Options options{Sgd{.block = block},
                    {.tolerance = 1e-9, .max_samples = 2600 * (block > 1 ? 40 : 2000)}};
    const Solution unheard = estimate(problem, options);
    EXPECT_NEAR(unheard.summary().gradient_norm / true_gradient_norm(problem, unheard), 1, 0.25);

    problem.source.weights = uneven;
    double heard = 0;
    options.on_progress = [&](const Progress& progress) {
      heard = progress.gradient_norm;
      return !progress.heartbeat && 2 * progress.samples > options.stop.max_samples
                 ? Verdict::cancel
                 : Verdict::proceed;
    };
    const Solution cancelled = estimate(problem, options);
    EXPECT_NEAR(heard / true_gradient_norm(problem, cancelled), 1, 0.25);
  }
}

TEST_P(Sampling, EveryReportHasItsOwnErrorAndWeights) {
  if (is_slow()) GTEST_SKIP() << "thousands of points";
  const EstimateProblem problem = random_problem(5000, 5000, 3, 0.05, 0.1);
  const std::vector<double> answer = answer_to(problem);
  std::vector<Progress> reports;
  std::vector<double> last;
  const Solution fit = estimate(problem, {.method = Sgd{.report_every = 3},
                                          .stop = {.tolerance = 1e-4},
                                          .on_progress = [&](const Progress& progress) {
                                            if (progress.heartbeat) return;
                                            reports.push_back(progress);
                                            last = progress.weights();
                                            const double ratio =
                                                progress.error / kl_divergence(answer, last);
                                            EXPECT_GT(ratio, 1.0 / 3);
                                            // The first have no earlier answer to compare with.
                                            EXPECT_LT(ratio, reports.size() > 6 ? 6 : 40);
                                          }});
  EXPECT_GT(reports.size(), 8U);
  EXPECT_EQ(last, fit.weights());
  EXPECT_THAT([&] { return reports.back().weights(); }, is_refused_with("only until"));
}

TEST_P(Sampling, NoResultIsWorseThanTheStart) {
  const EstimateProblem problem = random_problem(24, 20, 2, 0.05, 0.1);
  const std::vector<double> answer = answer_to(problem);
  const auto error_of = [&](const Solution& fit) { return kl_divergence(answer, fit.weights()); };
  const double start = error_of(estimate(problem, {Sgd{.step_scale = 1e-9}, {.max_samples = 1}}));
  const Solution warm = sower::estimate(problem, {.stop = {.tolerance = 1e-7}});
  // Too large to converge, and too small to overflow.
  Options wild{Sgd{.step = Step::sqrt, .step_scale = 1.5},
               {.tolerance = 1e-9, .max_samples = 3000}};
  const Solution cold = estimate(problem, wild);
  EXPECT_EQ(name(cold.summary().status), "diverged");
  EXPECT_LE(error_of(cold), 1.5 * start);
  wild.warm_start = warm.potentials();
  EXPECT_LE(error_of(estimate(problem, wild)), 1.01 * error_of(warm) + 1e-12);
}

TEST_P(Sampling, AmongFewPartnersItSaysSoFirstAndDoesNoHarm) {
  if (is_slow()) GTEST_SKIP() << "thousands of points";
  Random random(2);
  const auto gaussian = [&random] {
    std::vector<double> points(2000 * 64);
    for (double& value : points) value = random.normal();
    return Measure{{std::move(points), 64}};
  };
  const EstimateProblem problem{gaussian(), gaussian()};
  EstimateProblem sharp = problem;
  const Solution exact = sower::estimate(problem, {.device = Device::cpu()});
  sharp.epsilon = exact.summary().epsilon;
  const std::vector<double>& answer = exact.weights();
  for (const std::int64_t visits : {1, 10, 100}) {
    std::int64_t samples_when_told = -1;
    std::int64_t samples = 0;
    const Solution fit = estimate(
        problem, {.method = Sgd{},
                  .stop = {.max_samples = 2000 * visits},
                  .on_progress = [&](const Progress& progress) { samples = progress.samples; },
                  .on_warning =
                      [&](const std::string& warning) {
                        if (warning.starts_with("sampling cannot help"))
                          samples_when_told = samples;
                      }});
    EXPECT_EQ(samples_when_told, 0);
    EXPECT_FALSE(fit.summary().converged());
    const double error = kl_divergence(answer, fit.weights());
    EXPECT_LE(error, kl_divergence(answer, normalised({}, 2000)) + 1e-9);
    EXPECT_GT(fit.summary().error, error / 3);
    EXPECT_NEAR(fit.summary().gradient_norm / true_gradient_norm(sharp, fit), 1, 0.25);
  }
  EXPECT_THAT(estimate({problem.source, problem.prior, Metric::sqeuclidean, 20.0}, {Sgd{}})
                  .summary()
                  .warnings,
              testing::IsEmpty());
}

TEST_P(Sampling, OutliersAndAHeavyPointDoNotStopIt) {
  if (is_slow()) GTEST_SKIP() << "thousands of points";
  Random random(6);
  const auto cloud = [&random] {
    std::vector<double> points = problems::uniform_cube(3000, 2, random);
    for (std::size_t k = 0; k < 10; ++k) points[k] += 8 * random.normal();
    std::vector<double> weights(3000, 1);
    weights.back() = 3000;
    return Measure{{std::move(points), 2}, std::move(weights)};
  };
  const EstimateProblem problem{cloud(), cloud(), Metric::sqeuclidean, 0.02};
  const Solution fit = estimate(problem, {Sgd{}, {.max_samples = 3000 * 2000}});
  EXPECT_EQ(name(fit.summary().status), "converged");
  EXPECT_LE(kl_divergence(answer_to(problem), fit.weights()), 3e-3);
}

TEST_P(Sampling, AHugeBatchIsStoppedInTheMiddle) {
  if (is_slow()) GTEST_SKIP() << "a launch is sized by the device's rate";
  constexpr std::int64_t kHuge = std::int64_t{1} << 60;
  const EstimateProblem problem = random_problem(300, 300, 2, 0.1, 0.2);
  for (const Sgd& sgd :
       {Sgd{.batch_size = kHuge}, Sgd{.batch_size = kHuge, .report_every = kHuge, .block = 1},
        Sgd{.batch_size = 1, .report_every = kHuge}}) {
    EXPECT_EQ(estimate(problem, {sgd, {.tolerance = 1e-14, .max_seconds = 0.05}}).summary().status,
              Status::max_seconds);
    const auto cancel = [](const Progress& progress) {
      return progress.samples > 0 ? Verdict::cancel : Verdict::proceed;
    };
    const Summary cancelled =
        estimate(problem, {.method = sgd, .stop = {.tolerance = 1e-14}, .on_progress = cancel})
            .summary();
    EXPECT_EQ(cancelled.status, Status::cancelled);
    // It runs 300 draws at a time, and a GPU takes about a second for this many launches.
    EXPECT_LT(cancelled.samples, 300 * 200000);
  }
}

TEST_P(Sampling, ABlockOutOfRangeIsRefused) {
  const auto with = [](const Sgd& sgd) { return [sgd] { estimate(base_case(), {sgd}); }; };
  EXPECT_THAT(with({.block = 0}), is_refused_with("sgd.block is 0", "1 to 4096"));
  EXPECT_THAT(with({.block = 4097}), is_refused_with("sgd.block is 4097"));
  EXPECT_THAT(with({.batch_size = 8, .block = 9}),
              is_refused_with("sgd.block is 9", "batch_size is 8"));
}

TEST_P(Sampling, EveryMethodsProgressHasTheWeightsInTheCallersOrder) {
  // Half of the support is merged into the other half.
  EstimateProblem problem = random_problem(is_slow() ? 20 : 600, 600, 1, 0.1, 0.2);
  Table points = rows_of(problem.prior.points);
  std::copy_n(points.begin(), 300, points.begin() + 300);
  problem.prior.points = points;
  for (const Method& method : {Method{Sinkhorn{}}, Method{Multiscale{}}, Method{Sgd{}}}) {
    std::vector<double> last;
    const Solution fit = estimate(
        problem, {.method = method,
                  .stop = {.tolerance = 0.01},
                  .on_progress = [&](const Progress& progress) { last = progress.weights(); }});
    EXPECT_EQ(last, fit.weights()) << method.index();
  }
}

}  // namespace
}  // namespace sower::tests
