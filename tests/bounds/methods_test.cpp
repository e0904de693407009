// What sweeps, Newton's method, streams and a free support report, wherever they stop.

#include "host/solvers/sinkhorn/sinkhorn.hpp"
#include "tests/bounds/exact.hpp"

#include <algorithm>
#include <thread>

namespace sower::tests {
namespace {

constexpr Stop kAtOnce{.max_seconds = 1e-9};

Solution estimated(const EstimateProblem& problem, const Stop& stop) {
  return estimate(problem, on_one_thread({.stop = stop}));
}

void expect_unmeasured(const Solution& fit, Status status) {
  EXPECT_EQ(name(fit.summary().status), name(status));
  EXPECT_EQ(fit.summary().error, kInfinity);
  EXPECT_EQ(fit.summary().gradient_norm, kInfinity);
  EXPECT_FALSE(fit.summary().certified);
}

/// Long enough for the next poll to call the callback.
void outlast_a_heartbeat() { std::this_thread::sleep_for(std::chrono::milliseconds(110)); }

TEST(SinkhornStops, WhileEpsilonIsScaledItsResultIsStillOfTheProblemItself) {
  const EstimateProblem problem = random_problem(8, 6, 1, 0.001, 0.2);
  const std::vector<double> answer = solve_densely(problem).weights;
  for (std::int64_t sweeps = 1; sweeps < 30; ++sweeps) {
    const Solution fit = estimated(problem, {.tolerance = 1e-3, .max_iterations = sweeps});
    EXPECT_TRUE(fit.summary().certified) << sweeps;
    EXPECT_GE(fit.summary().error, kl_divergence(answer, fit.weights())) << sweeps;
  }
}

TEST(SinkhornStops, ItsErrorNeverRises) {
  double last = kInfinity;
  const auto listen = [&last](const Progress& progress) {
    EXPECT_LE(progress.error, last);
    last = progress.error;
  };
  estimate(random_problem(30, 30, 1, 0.001, 0.04), on_one_thread({.on_progress = listen}));
}

TEST(SinkhornStops, AToleranceThatDoublesCannotProveStallsPromptly) {
  const EstimateProblem problem = random_problem(30, 30, 2, 0.1, 0.2);
  const Summary hopeless = estimated(problem, {.tolerance = 1e-40}).summary();
  EXPECT_EQ(hopeless.status, Status::stalled);
  EXPECT_LE(hopeless.iterations,
            estimated(problem, {.tolerance = 2 * hopeless.error}).summary().iterations + 10);
}

// The allowance alone is within the tolerance, so only the residual's standing still can end it.
TEST(SinkhornStops, AResidualThatNoLongerFallsStalls) {
  EstimateProblem given = random_problem(60, 60, 2, 0.1, 0.05);
  given.cost = Metric::euclidean;
  Posed posed(request_of(given));
  const auto run = [&posed](double tolerance) {
    SinkhornIteration sweeps(posed.problem, {.tolerance = tolerance}, {}, posed.monitor, {});
    return sweeps.conclude(Driver(sweeps, tolerance, posed.monitor, {.steps = 500}).finish());
  };
  const Passes passes(posed.problem, {.epsilon = 0.1}, posed.monitor);
  const Fit closest = run(1e-40);
  const Sweep sweep(posed.problem, passes, Iterate::of(closest.point.psi.data()));
  for (const double margin : {1e-9, 1e-6, 1e-3})
    EXPECT_NE(run((1 + margin) * sweep.certificate().floor()).status, Status::max_iterations);
}

TEST(SinkhornStops, FloatsHandOverToDoublesWithoutWastingSweeps) {
  const EstimateProblem problem = random_problem(128, 128, 2, 0.02, 0.04);
  for (const auto& [tolerance, spare] : {std::pair{1e-10, 2}, {1e-22, 20}}) {
    Options options = on_one_thread({.stop = {.tolerance = tolerance, .max_iterations = 200}});
    const Summary mixed = estimate(problem, options).summary();
    options.precision = Precision::f64;
    EXPECT_TRUE(mixed.converged()) << tolerance;
    EXPECT_LE(mixed.iterations, estimate(problem, options).summary().iterations + spare);
  }
}

TEST(SinkhornStops, ASweepThatIsNotFiniteHasDiverged) {
  Posed posed(request_of(base_case()));
  SinkhornIteration sweeps(posed.problem, {}, posed.vec({NAN, 0}), posed.monitor, {});
  EXPECT_EQ(Driver(sweeps, 1e-4, posed.monitor, {.steps = 5}).finish(), Status::diverged);
  EXPECT_FALSE(sweeps.best().exists());
}

/// Of some weights, at eta = 0.
struct Likelihood {
  Likelihood(const EstimateProblem& problem, const std::vector<double>& weights) {
    const Posed posed(request_of(problem));
    const Problem& inner = posed.problem;
    const WideTable costs = wide_costs(inner.cost, inner.source, inner.support);
    const Wides mu = widened(inner.source.weights);
    const Wides nu = widened(weights);
    const Wides a = wide_softmin(costs, nu, Wides(nu.size()), inner.epsilon);
    const Wides psi = wide_softmin(transposed(costs), mu, a, inner.epsilon);
    Wides marginal = nu;
    for (std::size_t j = 0; j < nu.size(); ++j) marginal[j] *= std::exp(-psi[j] / inner.epsilon);
    for (std::size_t i = 0; i < mu.size(); ++i) loss += mu[i] * a[i] / inner.epsilon;
    gradient_norm = wide_distance(marginal, nu);
  }

  /// The objective over epsilon.
  Wide loss = 0;
  double gradient_norm = 0;
};

// For one observation the gap is the error itself. A matrix's costs may be negative.
TEST(NewtonStops, WithTheTrueGradientNormAndAGapThatBoundsTheError) {
  std::vector<EstimateProblem> all{random_problem(1, 200, 2, 0.01, 0),
                                   random_problem(3, 200, 2, 0.003, 0),
                                   random_problem(40, 100, 2, 0.02, 0)};
  EstimateProblem negative = all.back();
  negative.cost =
      CostMatrix{stretched(cost_table(negative.source.points, negative.prior.points), 1, -5)};
  all.push_back(negative);
  for (std::uint64_t seed = 0; seed < 12; ++seed)
    all.push_back(random_problem(1 + seed % 2, 200, 2, seed % 3 == 0 ? 0.001 : 0.03, 0, seed));
  for (const EstimateProblem& problem : all) {
    const Wide least = Likelihood(problem, estimated(problem, {}).weights()).loss;
    for (std::int64_t steps = 0; steps < 10; ++steps) {
      const Solution fit = estimated(problem, steps == 0 ? kAtOnce : Stop{.max_iterations = steps});
      const Likelihood truth(problem, fit.weights());
      EXPECT_TRUE(fit.summary().certified);
      EXPECT_GE(fit.summary().error, truth.loss - least) << steps;
      EXPECT_NEAR(fit.summary().gradient_norm, truth.gradient_norm, 1e-10) << steps;
    }
  }
}

TEST(NewtonStops, RoundingDoesNotPassForConvergence) {
  for (const std::size_t rows : {1, 3, 40}) {
    const Summary summary =
        estimated(random_problem(rows, 20, 1, 0.02, 0), {.tolerance = 1e-30, .max_iterations = 200})
            .summary();
    EXPECT_EQ(summary.status, Status::stalled) << rows;
    EXPECT_GE(summary.error, 80 * 0x1p-53) << rows;
  }
}

/// The first piece, and then these batches in turn, each as many times over as it takes.
Draws scripted_draws(const Table& first, const std::vector<Table>& batches) {
  return {[=, calls = std::size_t{0}](std::int64_t count) mutable {
    if (calls++ == 0) return Matrix(first);
    const Table& points = batches[calls % batches.size()];
    Table drawn;
    while (std::ssize(drawn) < count) drawn.insert(drawn.end(), points.begin(), points.end());
    return Matrix(drawn);
  }};
}

StreamProblem stream_onto_the_ends(std::variant<Draws, Chunks> source, double eta = 1) {
  return {std::move(source), {{{0.0}, {1.0}}}, Metric::sqeuclidean, 1, eta};
}

// The first piece misleads, and each batch after it is exactly the source.
TEST(StreamStops, TheHeldOutErrorCoversTheTrueOne) {
  const Table source{{0.0}, {0.2}, {0.3}, {0.9}};
  for (const double eta : {0.1, 1.0, 3.0}) {
    const StreamProblem stream = stream_onto_the_ends(scripted_draws({{0.5}}, {source}), eta);
    const Solution fit =
        estimate_stream(stream, on_one_thread({.stop = {.tolerance = 1e-9, .max_iterations = 8}}));
    const EstimateProblem whole{{source}, stream.prior, stream.cost, 1, eta};
    EXPECT_GE(fit.summary().error, kl_divergence(solve_densely(whole).weights, fit.weights()));
    // By symmetry the first piece's psi is constant.
    const Posed posed(request_of(whole));
    const WideSweep exact(posed.problem, {0, 0});
    EXPECT_NEAR(fit.summary().gradient_norm, wide_distance(exact.marginal, exact.start_nu), 1e-6);
  }
}

TEST(StreamStops, BatchesThatDisagreeProveNothingByCancelling) {
  const Draws draws = scripted_draws({{0.0}, {1.0}}, {{{0.0}}, {{1.0}}});
  const Options options = on_one_thread({.stop = {.tolerance = 1e-3, .max_iterations = 8}});
  EXPECT_EQ(estimate_stream(stream_onto_the_ends(draws), options).summary().status,
            Status::max_iterations);
}

TEST(StreamStops, OnlyAfterAWholeStage) {
  const Table source{{0.0}, {1.0}};
  for (std::int64_t batches = 1; batches <= 8; ++batches) {
    const Solution fit = estimate_stream(stream_onto_the_ends(scripted_draws(source, {source})),
                                         on_one_thread({.stop = {.max_iterations = batches}}));
    EXPECT_FALSE(batches < 8 && fit.summary().converged()) << batches;
  }
  std::vector<std::int64_t> samples;
  const auto listen = [&samples](const Progress& progress) {
    if (!progress.heartbeat) samples.push_back(progress.samples);
  };
  estimate_stream(
      stream_onto_the_ends(scripted_draws(source, {{{0.0}}, {{1.0}}})),
      on_one_thread({.stop = {.tolerance = 1e-9, .max_samples = 50000}, .on_progress = listen}));
  ASSERT_GE(samples.size(), 3U);
  for (std::size_t k = 1; k < samples.size(); ++k) EXPECT_GE(samples[k], 2 * samples[k - 1]);
}

TEST(StreamStops, BeforeAnyTestThereIsNoErrorAndNoGradientNorm) {
  const Table source{{0.0}, {0.7}};
  const Chunks chunks{3, [&source](std::int64_t /*index*/) { return Measure{source}; }};
  const Options at_once = on_one_thread({.stop = kAtOnce});
  expect_unmeasured(
      estimate_stream(stream_onto_the_ends(scripted_draws(source, {source})), at_once),
      Status::max_seconds);
  expect_unmeasured(estimate_stream(stream_onto_the_ends(chunks), at_once), Status::max_seconds);

  // One read is the first piece, three are the first pass, and three more the first sweep.
  for (const int last_read : {3, 6}) {
    int reads = 0;
    const Chunks slow{3, [&](std::int64_t /*index*/) {
                        if (++reads == last_read) outlast_a_heartbeat();
                        return Measure{source};
                      }};
    const auto cancel = [&](const Progress& /*progress*/) {
      return reads >= last_read ? Verdict::cancel : Verdict::proceed;
    };
    expect_unmeasured(
        estimate_stream(stream_onto_the_ends(slow), on_one_thread({.on_progress = cancel})),
        Status::cancelled);
    EXPECT_EQ(reads, last_read);
  }
}

TEST(StreamStops, ALateChunkThatOverflowsFloatsIsSweptInDoubles) {
  const Chunks chunks{3, [](std::int64_t index) { return Measure{{{index == 2 ? 1e8 : 0.5}}}; }};
  const Options options =
      on_one_thread({.stop = {.max_iterations = 1}, .precision = Precision::f32});
  const Summary summary = estimate_stream(stream_onto_the_ends(chunks), options).summary();
  EXPECT_EQ(summary.precision, Precision::f64);
  EXPECT_FALSE(summary.converged());
}

/// One point that is free to move, between two of the source.
EstimateProblem free_point(double start, Metric metric = Metric::sqeuclidean) {
  return {{{{-1.0}, {1.0}}}, {{{start}}}, metric, 0.5, 1, true};
}

// The objective is 1 + y^2.
TEST(FreeSupportStops, ItsErrorIsWhatOneMoveWouldGain) {
  const Summary summary = estimated(free_point(0.3), {.tolerance = 1}).summary();
  EXPECT_EQ(summary.iterations, 0);
  EXPECT_NEAR(summary.error, 0.3 * 0.3 / 0.5, 1e-4);
  EXPECT_NEAR(summary.gradient_norm, 2 * 0.3, 1e-9);
}

TEST(FreeSupportStops, InterruptedInItsFirstSolveItHasNoErrorAndNoGradientNorm) {
  expect_unmeasured(estimated(free_point(0.3), kAtOnce), Status::max_seconds);
}

TEST(FreeSupportStops, AStationaryPointOfAnUnsolvedProblemIsNotConvergence) {
  const Summary summary = estimated(free_point(0), {.tolerance = 1e-40}).summary();
  EXPECT_EQ(summary.status, Status::stalled);
  EXPECT_GT(summary.error, 1e-40);
  // Within this tolerance, though not within the hundredth of it that each solve must reach.
  EXPECT_EQ(estimated(free_point(0), {.tolerance = 10 * summary.error}).summary().status,
            Status::stalled);
}

// The minimum is on the heavier source point, where the slope does not vanish.
TEST(FreeSupportStops, AtAKinkItDescendsAndThenStalls) {
  EstimateProblem problem = free_point(0.3, Metric::euclidean);
  problem.source.weights = {1, 2};
  double last = kInfinity;
  const auto listen = [&last](const Progress& progress) {
    if (progress.heartbeat) return;
    EXPECT_LE(progress.objective, last);
    last = progress.objective;
  };
  const Solution fit =
      estimate(problem, on_one_thread({.stop = {.max_iterations = 200}, .on_progress = listen}));
  EXPECT_EQ(fit.summary().status, Status::stalled);
  EXPECT_NEAR(fit.support()(0, 0), 1, 1e-3);
}

TEST(FreeSupportStops, AfterAWarmStartTheFirstHeartbeatHasWeights) {
  int heartbeats = 0;
  const auto listen = [&heartbeats](const Progress& progress) {
    heartbeats += progress.heartbeat ? 1 : 0;
    EXPECT_THAT(progress.weights(), testing::ElementsAre(1));
  };
  EstimateProblem problem = free_point(0.3);
  // The warning that this draws comes within the first solve.
  problem.eta = 0;
  estimate(
      problem,
      on_one_thread({.method = Sinkhorn{},
                     .warm_start = Potentials{{}, {0}},
                     .on_progress = listen,
                     .on_warning = [](const std::string& /*text*/) { outlast_a_heartbeat(); }}));
  EXPECT_GE(heartbeats, 1);
}

}  // namespace
}  // namespace sower::tests
