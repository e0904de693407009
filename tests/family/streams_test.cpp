#include "host/api/solve.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <algorithm>

namespace sower::tests {
namespace {

class Streams : public OnBackend {
 protected:
  static Chunks chunks_of(const Measure& source, std::int64_t size) {
    const std::int64_t rows = source.points.rows();
    return {(rows + size - 1) / size, [=](std::int64_t index) {
              const std::int64_t first = index * size;
              const std::int64_t count = std::min(size, rows - first);
              const std::int64_t width = source.points.columns();
              return Measure{
                  Matrix::view(static_cast<const double*>(source.points.data()) + first * width,
                               count, width),
                  Weights::view(static_cast<const double*>(source.weights.values().data()) + first,
                                count)};
            }};
  }

  /// Of points with equal weights, whose exact answer is therefore known.
  static Draws draws_from(const Matrix& points, Random& random) {
    return {[rows = rows_of(points), &random](std::int64_t count) {
      Table drawn(count);
      for (auto& point : drawn) point = rows[random.below(rows.size())];
      return Matrix(drawn);
    }};
  }
};
SOWER_RUN_ON(Streams, shipped_backends());

TEST_P(Streams, SortedChunksGiveTheCertifiedAnswer) {
  for (const double eta : {0.03, 0.4}) {
    EstimateProblem problem = random_problem(50, 12, 1, 0.05, eta);
    Table sorted = rows_of(problem.source.points);
    std::ranges::sort(sorted);
    problem.source.points = sorted;
    const DenseAnswer expected = solve_densely(problem);
    const Solution fit = estimate_stream(
        {chunks_of(problem.source, 16), problem.prior, Metric::sqeuclidean, 0.05, eta},
        {.stop = {.tolerance = 1e-9}});
    EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
    EXPECT_LE(kl_divergence(expected.weights, fit.weights()), fit.summary().error);
    EXPECT_NEAR(fit.summary().objective, expected.objective, 1e-9);
    EXPECT_LE(l1_distance(rows_of(fit.plan().barycentric_map(sorted)),
                          rows_of(estimate(problem).plan().barycentric_map())),
              2e-3);
    EXPECT_THAT([&] { return fit.plan().top(1); }, is_refused_with("stream"));
  }
}

TEST_P(Streams, DrawsAreWithinThreeTolerancesOfTheSourcesOwnAnswer) {
  const double tolerance = is_slow() ? 2e-2 : 1e-4;
  for (std::uint64_t seed = 0; seed < (is_slow() ? 1U : 24U); ++seed) {
    const double eta = 0.02 * std::array{2.0, 0.5, 1.0, 20.0}.at(seed % 4);
    EstimateProblem problem = random_problem(200, seed % 3 == 0 ? 3 : 60, 2, 0.02, eta, seed);
    problem.source.weights = {};
    Random random(seed);
    const Solution fit = estimate_stream(
        {draws_from(problem.source.points, random), problem.prior, Metric::sqeuclidean, 0.02, eta},
        {.stop = {.tolerance = tolerance}});
    EXPECT_TRUE(fit.summary().converged() && !fit.summary().certified);
    EXPECT_LE(
        kl_divergence(sower::estimate(problem, {.device = Device::cpu()}).weights(), fit.weights()),
        3 * tolerance)
        << seed;
  }
}

TEST_P(Streams, TransportCoversItsTarget) {
  const double tolerance = is_slow() ? 2e-2 : 2e-4;
  EstimateProblem problem = random_problem(is_slow() ? 30 : 400, 8, 2, 0.01, 1);
  const auto residual_of = [&](const auto& source, double wanted) {
    const StreamProblem stream{source, problem.prior, Metric::sqeuclidean, 0.01};
    const Solution fit =
        solve(request_of(stream, Task::transport), {.stop = {.tolerance = wanted}}, make_backend());
    EXPECT_TRUE(fit.summary().converged());
    const auto rows = static_cast<std::size_t>(problem.source.points.rows());
    const std::vector<double> beta = normalised(problem.prior.weights, 8);
    const Table plan = plan_of({std::vector(rows, 0.0), fit.potentials().b},
                               cost_table(problem.source.points, problem.prior.points),
                               normalised(problem.source.weights, rows), beta, 0.01);
    return kl_divergence(column_sums(plan), beta);
  };
  EXPECT_LE(residual_of(chunks_of(problem.source, 16), tolerance), tolerance);
  problem.source.weights = {};
  Random random(1);
  EXPECT_LE(residual_of(draws_from(problem.source.points, random), tolerance), 3 * tolerance);
  const StreamProblem with_eta{draws_from(problem.source.points, random), problem.prior,
                               Metric::sqeuclidean, 0.1, 0.2};
  EXPECT_THAT([&] { transport_stream(with_eta); }, is_refused_with("transport has none"));
}

TEST_P(Streams, LimitsAndBadPieces) {
  const EstimateProblem problem = random_problem(20, 5, 1, 0.1, 0.2);
  Random random(1);
  StreamProblem stream{draws_from(problem.source.points, random), problem.prior};
  EXPECT_EQ(
      estimate_stream(stream, {.stop = {.tolerance = 1e-12, .max_samples = 3000}}).summary().status,
      Status::max_samples);
  stream.source = chunks_of(problem.source, 7);
  EXPECT_EQ(estimate_stream(stream, {.stop = {.max_seconds = 1e-9}}).summary().status,
            Status::max_seconds);
  stream.source = Chunks{3, [](std::int64_t index) { return Measure{{{index == 2 ? NAN : 1.0}}}; }};
  EXPECT_THAT([&] { estimate_stream(stream); }, is_refused_with("chunks[2].points(0, 0)"));
  stream.source = Draws{};
  EXPECT_THAT([&] { estimate_stream(stream); }, is_refused_with("source.draw"));
}

}  // namespace
}  // namespace sower::tests
