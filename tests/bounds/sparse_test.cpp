// Sweeps over kept and stored pairs, against sums in long double over all of them.

#include "host/problem/extent.hpp"
#include "host/softmin/pair_memory.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/correction/laplacian.hpp"
#include "tests/bounds/exact.hpp"

namespace sower::tests {
namespace {

/// A sweep from psi = 0: its true error and its bound, in units of epsilon.
std::pair<double, double> error_and_bound(Posed& posed, PairMemory& memory) {
  const Problem& problem = posed.problem;
  const double epsilon = problem.epsilon;
  const Wides zeros(problem.support.count);
  const WideSweep exact(problem, zeros);
  const RoundTrip found =
      Passes(problem, {.epsilon = epsilon, .slack = 1e-9, .memory = &memory}, posed.monitor)
          .round_trip({problem.support.log_weights, posed.vec(zeros), epsilon});
  const auto error_of = [](const Cloud& cloud, const Vec& values, Wides truth) {
    std::ranges::transform(truth, widened(values), truth.begin(), std::minus());
    return root_mean_square(widened(cloud.weights), truth);
  };
  const double size = weighted_norm(problem.source.weights, found.a) +
                      weighted_norm(problem.support.weights, found.psi);
  return {std::max(error_of(problem.source, found.a, exact.a),
                   error_of(problem.support, found.psi, exact.psi)) /
              epsilon,
          found.error.at(size, cost_across(problem.cost, squared_radius_of(problem)))};
}

PairMemory pairs_below(Posed& posed, double level, bool skips = false) {
  const Problem& problem = posed.problem;
  return {.kept = KeptPairs::screen(
              {problem, posed.monitor, problem.epsilon, level, problem.pairs(), skips},
              {filled(*posed.backend, problem.source.count, level),
               filled(*posed.backend, problem.support.count, 0)})};
}

TEST(SparseBounds, TheDroppedPairsAreCoveredAtEveryDepth) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::manhattan}) {
    EstimateProblem given = random_problem(150, 200, 2, 0.01, 1);
    given.cost = metric;
    Posed posed(request_of(given));
    for (const double level : {0.2, 0.3, 0.5}) {
      PairMemory memory = pairs_below(posed, level);
      ASSERT_LT(memory.kept.value().count(), posed.problem.pairs());
      const auto [error, bound] = error_and_bound(posed, memory);
      EXPECT_LE(error, bound) << level;
      if (level == 0.5) {
        EXPECT_LT(bound, 1e-9);
      }
    }
  }
}

// The corners of a simplex: each has itself for a partner, and all the others equally far.
TEST(SparseBounds, DroppedPairsThatAllLieJustBeyondTheScreen) {
  constexpr std::size_t kCorners = 40;
  Table corners(kCorners, std::vector<double>(kCorners));
  for (std::size_t k = 0; k < kCorners; ++k) corners[k][k] = 1;
  Posed posed(request_of(EstimateProblem{{corners}, {corners}, Metric::sqeuclidean, 0.2, 1}));
  PairMemory memory = pairs_below(posed, 1.99);
  ASSERT_EQ(memory.kept.value().count(), kCorners);
  const auto [error, bound] = error_and_bound(posed, memory);
  EXPECT_LE(error, bound);
  EXPECT_GT(error, bound / 3);
}

TEST(SparseBounds, APointWithNoKeptPairProvesNothing) {
  EstimateProblem given = random_problem(30, 30, 2, 0.01, 1);
  given.source.points = in_two_heaps(given.source.points, 5);
  Posed posed(request_of(given));
  const PairMemory memory = pairs_below(posed, 1);
  const Vec zeros = posed.vec(Wides(30));
  const Vec a = memory.kept.value().softmin(Onto::source, zeros, 0.01);
  EXPECT_EQ(memory.kept.value().dropped(Onto::source, zeros, a, 0.01), kInfinity);
}

TEST(SparseBounds, AScreenThatSkipsTiles) {
  const Matrix line = grid_points({1024});
  Posed posed(request_of(EstimateProblem{{line}, {line}, Metric::sqeuclidean, 1e-5, 1}));
  PairMemory memory = pairs_below(posed, 2e-4, true);
  EXPECT_LT(posed.monitor.counts().pair_evaluations, 1024 * 1024 / 2);
  const auto [error, bound] = error_and_bound(posed, memory);
  EXPECT_LE(error, bound);
  EXPECT_LT(bound, 1e-5);
}

// A product at the first distances, and a sum of differences at the last.
TEST(StoredBounds, WhereTheCloudsAreWide) {
  for (const double distance : {0.0, 10.0, 1e5}) {
    EstimateProblem given = random_problem(130, 200, 64, 0.2, 1);
    given.source.points = in_two_heaps(given.source.points, distance);
    given.prior.points = in_two_heaps(given.prior.points, distance);
    Posed posed(request_of(given));
    PairMemory memory{.budget = 8 * 130 * 200};
    const auto [error, bound] = error_and_bound(posed, memory);
    EXPECT_TRUE(memory.costs.has_value());
    EXPECT_LE(error, bound) << distance;
  }
}

// Neighbours on a ring, and chords; every eighth of the ring is tied to the next by next to
// nothing.
TEST(Laplacian, IsSolvedWhereTheWeightsSpanTwelveOrders) {
  constexpr int kNodes = 1600;
  constexpr int kInPart = kNodes / 8;
  Random random(1);
  std::vector<Link> links;
  for (int k = 0; k < kNodes; ++k) {
    links.push_back({k, (k + 1) % kNodes, (k + 1) % kInPart == 0 ? 1e-12 : 1 + random.uniform()});
    const int other = k / kInPart * kInPart + static_cast<int>(kInPart * random.uniform());
    if (other != k) links.push_back({k, other, std::exp(-10 * random.uniform())});
  }
  Eigen::VectorXd ground = Eigen::VectorXd::Zero(kNodes + 1);
  ground[0] = 1;
  // The parts lie so far apart that the weak links hold most of the energy.
  Eigen::VectorXd truth = Eigen::VectorXd::Zero(kNodes + 1);
  for (int k = 0; k < kNodes; ++k)
    truth[k] = 1e-8 * random.normal() + std::floor(k / double{kInPart});
  Eigen::VectorXd demand = ground.cwiseProduct(truth);
  for (const Link& link : links) {
    const double flow = link.weight * (truth[link.first] - truth[link.second]);
    demand[link.first] += flow;
    demand[link.second] -= flow;
  }
  const Eigen::VectorXd found = solve_laplacian(links, ground, demand, 1e-6);
  EXPECT_LE((found - truth).lpNorm<Eigen::Infinity>(), 1e-4);
  EXPECT_EQ(found[kNodes], 0);
}

}  // namespace
}  // namespace sower::tests
