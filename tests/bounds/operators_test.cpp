// Each operator's true error is within the bound that it returns.

#include "host/problem/extent.hpp"
#include "host/problem/grids.hpp"
#include "host/softmin/dense.hpp"
#include "host/softmin/passes.hpp"
#include "host/softmin/rounding.hpp"
#include "host/softmin/source_parts.hpp"
#include "tests/bounds/exact.hpp"

#include <sower/detail/communicator.hpp>

#include <algorithm>
#include <array>
#include <barrier>
#include <thread>

namespace sower {

// Called by name, so that no cost model decides what is tested.
using MakeOperator = OperatorPtr(const OperatorContext&);
MakeOperator skipping_operator, separable_operator, grouped_operator, by_rows_operator;

namespace tests {
namespace {

constexpr std::array kBothWidths{Arithmetic::f32, Arithmetic::f64};
constexpr double kTightSlack = 1e-9;

/// In units of epsilon, and in the mean square by weight.
double true_error(const Cloud& rows, const Vec& found, const Wides& exact, double epsilon) {
  Wides errors = widened(found);
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] -= exact[i];
  return root_mean_square(widened(rows.weights), errors) / epsilon;
}

double extent_of(const Problem& problem) {
  return cost_across(problem.cost, squared_radius_of(problem));
}

/// One pass onto the source, and its exact result.
class OnePass {
 public:
  OnePass(Posed& posed, const Wides& potential)
      : posed_(posed),
        problem_(posed.problem),
        potential_(posed.vec(potential)),
        exact_(wide_softmin(wide_costs(problem_.cost, problem_.source, problem_.support),
                            widened(problem_.support.weights), widened(potential_),
                            problem_.epsilon)) {}

  /// Returns the true error.
  double expect_within_bound(MakeOperator& make, Arithmetic arithmetic,
                             double slack = kTightSlack) {
    const double epsilon = problem_.epsilon;
    const Softmin found = make({problem_, {epsilon, arithmetic, slack}, posed_.monitor})
                              ->softmin({Onto::source, problem_.source, problem_.support},
                                        {problem_.support.log_weights, potential_, epsilon});
    const double size = root_mean_square(widened(problem_.source.weights), exact_) +
                        weighted_norm(problem_.support.weights, potential_);
    const double error = true_error(problem_.source, found.values, exact_, epsilon);
    EXPECT_LE(error, found.error.at(size, extent_of(problem_)))
        << "arithmetic " << static_cast<int>(arithmetic);
    return error;
  }

 private:
  Posed& posed_;
  const Problem& problem_;
  Vec potential_;
  Wides exact_;
};

void expect_dense_within_bound(const EstimateProblem& problem, Wide potential = 0) {
  Posed posed(request_of(problem));
  OnePass pass(posed, Wides(posed.problem.support.count, potential));
  for (const Arithmetic arithmetic : kBothWidths) {
    pass.expect_within_bound(dense_operator, arithmetic);
    if (posed.problem.cost.dimension > 0) pass.expect_within_bound(by_rows_operator, arithmetic);
  }
}

EstimateProblem heaps_apart(double distance, Metric metric, double epsilon) {
  EstimateProblem problem = random_problem(60, 200, 2, epsilon, 1);
  problem.source.points = in_two_heaps(problem.source.points, distance);
  problem.prior.points = in_two_heaps(problem.prior.points, distance);
  problem.cost = metric;
  return problem;
}

TEST(OperatorBounds, WhereOnlyTheSumRounds) {
  expect_dense_within_bound(random_problem(20, 3000, 1, 1e4, 1));
}

TEST(OperatorBounds, WhereThePotentialsAreLarge) {
  EstimateProblem problem = random_problem(60, 50, 2, 0.05, 1);
  expect_dense_within_bound(problem, 12345.678L);
  const Table costs = cost_table(problem.source.points, problem.prior.points);
  problem.cost = CostMatrix{stretched(costs, 1, 4321.1)};
  expect_dense_within_bound(problem);
}

// The costs that matter stay small, and the coordinates do not. The squared cost is a product at
// the first distances, and a sum of differences at the last.
TEST(OperatorBounds, WhereTheCloudsAreWide) {
  for (const Metric metric : {Metric::sqeuclidean, Metric::euclidean, Metric::manhattan}) {
    for (const double distance : {4.0, 16.0, 100.0, 1e4, 1e6}) {
      SCOPED_TRACE(distance);
      expect_dense_within_bound(heaps_apart(distance, metric, 0.05));
    }
  }
}

// Equal terms round the same way, so the error grows with their number and not with its root.
TEST(OperatorBounds, WhereEveryCoordinateRoundsAlike) {
  constexpr std::size_t kDimension = 4096;
  Random random(1);
  Table source;
  for (int i = 0; i < 16; ++i) source.emplace_back(kDimension, random.uniform());
  const Table support{std::vector<double>(kDimension, 0.4)};
  for (const Metric metric : {Metric::sqeuclidean, Metric::manhattan})
    expect_dense_within_bound({{source}, {support}, metric, 0.1, 1});
}

TEST(OperatorBounds, PointsFromOutsideTheProblemDoNotTakeAProductThatLosesMoreThanTheSlack) {
  Posed near(request_of(heaps_apart(0, Metric::sqeuclidean, 0.05)));
  const Posed far(request_of(heaps_apart(1e4, Metric::sqeuclidean, 0.05)));
  const Cloud& rows = far.problem.source;
  const Cloud& columns = far.problem.support;
  const Wides zeros(columns.count);
  const Softmin found =
      Passes(near.problem, {0.05, Arithmetic::f64, kTightSlack}, near.monitor)
          .onto_source(rows, columns, {columns.log_weights, far.vec(zeros), 0.05});
  const Wides exact = wide_softmin(wide_costs(far.problem.cost, rows, columns),
                                   widened(columns.weights), zeros, 0.05);
  EXPECT_LE(true_error(rows, found.values, exact, 0.05), kTightSlack);
}

// The CPU has no tensor cores, so the test rounds the product's factors to ten bits itself.
TEST(OperatorBounds, TensorCoresKeepTenBits) {
  const Posed posed(request_of(heaps_apart(4, Metric::sqeuclidean, 0.05)));
  const Problem& problem = posed.problem;
  const auto ten_bits = [](double value) {
    return std::ldexp(std::round(std::ldexp(value, 10 - std::ilogb(value))),
                      std::ilogb(value) - 10);
  };
  const std::vector<double> x = problem.source.points.to_host();
  const std::vector<double> y = problem.support.points.to_host();
  const WideTable costs = wide_costs(problem.cost, problem.source, problem.support);
  WideTable rounded = costs;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = i % 2; j < y.size(); j += 2)
      rounded[i / 2][j / 2] += 2 * (x[i] * y[j] - ten_bits(x[i]) * ten_bits(y[j]));
  }
  const Wides weights = widened(problem.support.weights);
  const Wides zeros(weights.size());
  EXPECT_LE(true_error(problem.source, posed.vec(wide_softmin(rounded, weights, zeros, 0.05)),
                       wide_softmin(costs, weights, zeros, 0.05), 0.05),
            rounding_bound(problem.cost, {0.05, Arithmetic::tf32}, true).at(0, extent_of(problem)));
}

TEST(OperatorBounds, BothHalvesOfARoundTripWithAColumnThatGetsNextToNoMass) {
  for (const double distance : {1.0, 3.05, 8.0}) {
    EstimateProblem given = random_problem(40, 600, 1, 0.05, 1);
    Table support = rows_of(given.prior.points);
    support[7][0] = distance;
    given.prior.points = support;
    Posed posed(request_of(given));
    const Problem& problem = posed.problem;
    const Wides zeros(support.size());
    const Vec start = posed.vec(zeros);
    const WideSweep exact(problem, zeros);
    const Pairs pairs{Onto::source, problem.source, problem.support};
    for (MakeOperator* make : {dense_operator, two_sided_operator}) {
      for (const Arithmetic arithmetic : kBothWidths) {
        const OperatorPtr passes = make({problem, {0.05, arithmetic, kTightSlack}, posed.monitor});
        ASSERT_LT(passes->round_trip_seconds(pairs), kInfinity);
        const RoundTrip found =
            passes->round_trip(pairs, {problem.support.log_weights, start, 0.05});
        const double size = weighted_norm(problem.source.weights, found.a) +
                            root_mean_square(widened(problem.support.weights), exact.psi);
        const double bound = found.error.at(size, extent_of(problem));
        EXPECT_LE(true_error(problem.source, found.a, exact.a, 0.05) +
                      true_error(problem.support, found.psi, exact.psi, 0.05),
                  bound);
        // No input comes near the bound of one pass, so that of two is held to its definition.
        EXPECT_GE(bound, 1.999 * passes->error_bound(pairs).at(size, extent_of(problem)));
      }
    }
  }
}

TEST(OperatorBounds, TheErrorExpectedOfARoundTripIsTheOneThatItReturns) {
  Posed posed(request_of(random_problem(30, 30, 2, 0.05, 1)));
  const Passes passes(posed.problem, {0.05, Arithmetic::f32, kTightSlack}, posed.monitor);
  EXPECT_DOUBLE_EQ(passes.expected_error(3),
                   passes.round_trip(posed.vec(Wides(30))).error.at(3, extent_of(posed.problem)));
}

// Every row is the same point, and all the columns but one lie equally far below that one.
TEST(OperatorBounds, SkippedPairsThatAllLieJustBelowTheThreshold) {
  constexpr std::size_t kPoints = 1024;
  constexpr double kSlack = 1e-3;
  const Matrix origins(std::vector<double>(kPoints), 1);
  Posed posed(request_of(EstimateProblem{{origins}, {origins}, Metric::sqeuclidean, 1, 1}));
  const Problem& problem = posed.problem;
  const OperatorPtr skipping =
      skipping_operator({problem, {1, Arithmetic::f64, kSlack}, posed.monitor});
  double worst = 0;
  for (int depth = 1; depth < 20; ++depth) {
    Wides potential(kPoints, -depth);
    potential[0] = 0;
    const Softmin found =
        skipping->softmin({Onto::source, problem.source, problem.support}, posed.vec(potential));
    const double error =
        std::abs(found.values.read(0) + std::log1p((kPoints - 1) * std::exp(-depth)));
    EXPECT_LE(error, found.error.at(depth, 0)) << depth;
    worst = std::max(worst, error);
  }
  EXPECT_GT(worst, kSlack / 3) << "nothing was skipped";
}

// A block of rows is hundreds of epsilon wide, so its ends need columns that its centre does not.
TEST(OperatorBounds, SkippingKeepsWhatTheEdgeOfABlockNeeds) {
  for (const auto& [metric, epsilon] :
       {std::pair{Metric::sqeuclidean, 1e-6}, {Metric::euclidean, 1e-4}}) {
    const Matrix line = grid_points({1024});
    Posed posed(request_of(EstimateProblem{{line}, {line}, metric, epsilon, 1}));
    OnePass pass(posed, Wides(1024));
    for (const Arithmetic arithmetic : kBothWidths)
      pass.expect_within_bound(skipping_operator, arithmetic, 1e-6);
    EXPECT_LT(posed.monitor.counts().pair_evaluations, 1024 * 1024);
  }
}

TEST(OperatorBounds, Grids) {
  const Matrix grid = stretched(grid_points({8, 8, 8}), 20);
  Posed posed(
      request_of(EstimateProblem{{grid}, {stretched(grid, 1, 0.3)}, Metric::sqeuclidean, 0.1, 1}));
  Problem& problem = posed.problem;
  ASSERT_TRUE(recognise_grids(problem));
  for (const Wide potential : {0.0L, 12345.678L}) {
    OnePass pass(posed, Wides(512, potential));
    for (const Arithmetic arithmetic : kBothWidths)
      pass.expect_within_bound(separable_operator, arithmetic);
  }
  // No input comes near the bound of one axis, so that of three is held to its definition.
  const OperatorContext context{problem, {0.1, Arithmetic::f32, kTightSlack}, posed.monitor};
  const Pairs pairs{Onto::source, problem.source, problem.support};
  EXPECT_GE(separable_operator(context)->error_bound(pairs).at(1, 1),
            2.999 * dense_operator(context)->error_bound(pairs).at(1, 1));
}

TEST(OperatorBounds, Groups) {
  const EstimateProblem one = heaps_apart(100, Metric::sqeuclidean, 0.05);
  Posed posed(request_of(
      BarycenterProblem{{one.source, one.prior}, {2, 1}, one.source, one.cost, 0.05, 0.05}));
  OnePass pass(posed, Wides(posed.problem.support.count, 12345.678L));
  for (const Arithmetic arithmetic : kBothWidths) {
    pass.expect_within_bound(grouped_operator, arithmetic);
    pass.expect_within_bound(dense_operator, arithmetic);
  }
}

/// In each, another term is the largest.
constexpr std::array<ErrorBound, 6> kUnlikeBounds{{{},
                                                   {.least_size = 50, .per_size = 1},
                                                   {.per_size = 20},
                                                   {.per_extent = 3},
                                                   {.per_geometric_mean = 5},
                                                   {.constant = 7}}};

TEST(JoinedBounds, OfTwoPassesAndOfEitherOfTwo) {
  for (const ErrorBound& x : kUnlikeBounds) {
    for (const ErrorBound& y : kUnlikeBounds) {
      EXPECT_GE(x.followed_by(y).at(4, 9), x.at(4, 9) + y.at(4, 9));
      EXPECT_GE(x.or_else(y).at(4, 9), std::max(x.at(4, 9), y.at(4, 9)));
    }
  }
}

TEST(JoinedBounds, ChunksAreNoMoreAccurateThanTheWorstWhereverItComes) {
  Posed posed(request_of(random_problem(4, 3, 1, 1, 1)));
  for (Index worst = 0; worst < 3; ++worst) {
    const ChunkedSource chunks{3, [&](Index index) -> ChunkedSource::Chunk {
                                 const Wide place = index == worst ? 10 : 1;
                                 return {make_cloud(posed.vec({1}), posed.vec({place}), 1),
                                         -std::log(3)};
                               }};
    const RoundTrip whole =
        join_chunks({posed.problem, {.chunks = &chunks}, posed.monitor}, [&](const Cloud& chunk) {
          return RoundTrip{
              chunk.points.clone(), posed.vec({0, 0, 0}), {.constant = chunk.points.read(0)}};
        });
    EXPECT_GE(whole.error.at(0, 0), 10);
    EXPECT_NEAR(whole.rows->mean, 4, 1e-12);
    EXPECT_GE(whole.rows->mean_square, (100 + 1 + 1) / 3);
    EXPECT_GE(whole.rows->squared_radius, (100 + 1 + 1) / 3);
  }
}

/// One of two threads that stand for ranks.
class ThreadRank final : public detail::Communicator {
 public:
  struct Shared {
    std::barrier<> barrier{2};
    Table sent{2};
  };

  ThreadRank(Shared& shared, int rank) : shared_(shared), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return 2; }
  [[nodiscard]] int local_rank() const override { return rank_; }

  Table gather(std::span<const double> values) override {
    shared_.sent[rank_].assign(values.begin(), values.end());
    shared_.barrier.arrive_and_wait();
    Table all = shared_.sent;
    shared_.barrier.arrive_and_wait();
    return all;
  }

  void add(std::span<double> values) override {
    const Table all = gather(values);
    std::ranges::transform(all[0], all[1], values.begin(), std::plus());
  }

  void add_logs(std::span<double> values) override {
    for (double& value : values) value = std::exp(value);
    add(values);
    for (double& value : values) value = std::log(value);
  }

 private:
  Shared& shared_;
  int rank_;
};

TEST(JoinedBounds, EveryRankGetsThatOfTheWorstShard) {
  ThreadRank::Shared shared;
  const auto as_rank = [&shared](int rank) {
    Posed posed(request_of(base_case()));
    posed.problem.ranks = Ranks(std::make_shared<ThreadRank>(shared, rank));
    posed.problem.ranks.set_shares(0);
    for (const ErrorBound& worst : kUnlikeBounds) {
      const Softmin joined = join_shards({posed.problem, {}, posed.monitor},
                                         {posed.vec({0, 0}), rank == 0 ? worst : ErrorBound()});
      EXPECT_GE(joined.error.at(4, 9), worst.at(4, 9)) << "on rank " << rank;
    }
  };
  std::thread other(as_rank, 1);
  as_rank(0);
  other.join();
}

}  // namespace
}  // namespace tests
}  // namespace sower
