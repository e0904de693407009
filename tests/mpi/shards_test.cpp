// Every rank runs every test, and compares its sharded solve with the whole one.

#include "bench/problems/awkward_problems.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <sower/custom_cost.hpp>
#include <sower/mpi.hpp>

namespace sower::tests {
namespace {

class Shards : public testing::Test {
 protected:
  /// Uneven; and with three ranks, the second has nothing.
  [[nodiscard]] std::pair<std::ptrdiff_t, std::ptrdiff_t> part_of(std::ptrdiff_t count) const {
    const auto border = [&](int rank) {
      return rank == 0                ? 0
             : rank == ranks_->size() ? count
                                      : std::max<std::ptrdiff_t>(1, count / 3);
    };
    return {border(ranks_->rank()), border(ranks_->rank() + 1)};
  }

  template <class Item>
  [[nodiscard]] std::vector<Item> own(const std::vector<Item>& items) const {
    const auto [begin, end] = part_of(std::ssize(items));
    return {items.begin() + begin, items.begin() + end};
  }

  [[nodiscard]] Matrix own(const Matrix& rows) const { return own(rows_of(rows)); }

  [[nodiscard]] Measure own(const Measure& measure) const {
    const Table weights = own(rows_of(measure.weights.values()));
    std::vector<double> flat;
    for (const auto& row : weights) flat.push_back(row[0]);
    return {own(measure.points), flat.empty() ? Weights() : Weights(flat)};
  }

  [[nodiscard]] Options shared(Options options = {}) const {
    options.communicator = ranks_;
    options.threads = 1;
    return options;
  }

  void expect_alike(const Solution& found, const Solution& whole) const {
    EXPECT_TRUE(found.summary().converged());
    EXPECT_EQ(found.summary().ranks, ranks_->size());
    EXPECT_DOUBLE_EQ(found.summary().epsilon, whole.summary().epsilon);
    EXPECT_LE(l1_distance(found.weights(), whole.weights()), 5e-5);
    EXPECT_NEAR(found.summary().objective, whole.summary().objective, 1e-8);
    EXPECT_NEAR(found.objective_parts().transport_cost, whole.objective_parts().transport_cost,
                1e-4);
  }

  [[nodiscard]] bool is_last() const { return ranks_->rank() + 1 == ranks_->size(); }

  Communicator ranks_ = mpi_communicator(MPI_COMM_WORLD);
};

TEST_F(Shards, TheEstimatorAndTransportWithDefaultEpsilon) {
  EstimateProblem problem = random_problem(900, 70, 2, 1, 1);
  problem.epsilon.reset();
  problem.eta.reset();
  const Solution whole = estimate(problem);
  const Solution balanced = transport(as_transport(problem));
  problem.source = own(problem.source);
  const Solution found = estimate(problem, shared());
  EXPECT_NEAR(found.summary().epsilon, whole.summary().epsilon, 1e-12);
  expect_alike(found, whole);
  EXPECT_LE(l1_distance(rows_of(found.plan().barycentric_map()),
                        own(rows_of(whole.plan().barycentric_map()))),
            1e-3);
  EXPECT_LE(l1_distance(found.potentials().a, own(whole.potentials().a)), 1e-3);
  EXPECT_LE(estimate(problem, shared({.warm_start = found.potentials()})).summary().iterations, 2);
  expect_alike(transport(as_transport(problem), shared()), balanced);
}

TEST_F(Shards, UnbalancedTransport) {
  const auto expect_sharded = [&](const TransportProblem& whole, const TransportProblem& shard,
                                  const Options& options) {
    const Solution expected = transport(whole);
    const Solution found = transport(shard, shared(options));
    expect_alike(found, expected);
    EXPECT_NEAR(found.summary().mass, expected.summary().mass, 1e-8);
    EXPECT_LE(l1_distance(found.potentials().a, own(expected.potentials().a)), 1e-2);
  };
  // The second is stiff and sharp, and so takes corrections.
  for (const auto& [epsilon, penalty] : {std::pair(0.1, 0.3), {0.001, 5.0}}) {
    TransportProblem whole = as_transport(random_problem(90, 70, 2, epsilon, 1));
    whole.source.weights = normalised(whole.source.weights, 90);
    whole.target.weights = std::vector(70, 0.02);
    whole.relax_source = whole.relax_support = penalty;
    TransportProblem shard = whole;
    shard.source = own(whole.source);
    expect_sharded(whole, shard, {});
    expect_sharded(whole, shard, {Multiscale{}});
  }
  // The first rank's rows have no pair.
  Table costs(9, {1, 2, 0.5});
  for (std::size_t i = 0; i < 3; ++i) costs[i].assign(3, HUGE_VAL);
  expect_sharded({.cost = CostMatrix{costs}, .epsilon = 1, .relax_source = 1},
                 {.cost = CostMatrix{own(costs)}, .epsilon = 1, .relax_source = 1}, {});
}

TEST_F(Shards, ACostMatrixWhoseColumnsOnlyOneShardReaches) {
  const EstimateProblem points = random_problem(9, 4, 1, 0.1, 0.05);
  Table costs = cost_table(points.source.points, points.prior.points);
  for (std::size_t i = 0; i < 6; ++i) costs[i][3] = HUGE_VAL;
  const EstimateProblem whole{.cost = CostMatrix{costs}, .epsilon = 0.1, .eta = 0.05};
  EstimateProblem shard = whole;
  shard.cost = CostMatrix{own(costs)};
  expect_alike(estimate(shard, shared()), estimate(whole));
  expect_alike(transport(as_transport(shard), shared()), transport(as_transport(whole)));
}

TEST_F(Shards, MarkersAndBottlenecksAreFoundAcrossShards) {
  const EstimateProblem points = random_problem(9, 4, 1, 0.1, 0.05);
  Table costs = cost_table(points.source.points, points.prior.points);
  for (std::size_t i = 3; i < 9; ++i) costs[i][3] = 1e20;
  expect_alike(transport({.cost = CostMatrix{own(costs)}}, shared()),
               transport({.cost = CostMatrix{costs}}));
  costs[2][3] = 1e20;
  EXPECT_THAT([&] { transport({.cost = CostMatrix{own(costs)}}, shared()); },
              is_refused_with("no feasible plan", "cost column 3", "cost rows 0 to 1"));
  costs[8].assign(4, 1e20);
  EXPECT_THAT([&] { estimate({.cost = CostMatrix{own(costs)}}, shared()); },
              is_refused_with("every pair forbidden"));
}

TEST_F(Shards, BarycentersShardTheirInputs) {
  Random random(1);
  BarycenterProblem problem{
      .theta = {1, 0, 2, 5, 1, 3, 1}, .prior = random_measure(30, 2, random), .debiased = true};
  for (const std::size_t size : {20, 5, 300, 1, 40, 9, 12})
    problem.sources.push_back(random_measure(size, 2, random));
  const Solution whole = barycenter(problem);
  problem.sources = own(problem.sources);
  problem.theta = own(problem.theta);
  const Solution found = barycenter(problem, shared());
  expect_alike(found, whole);
  EXPECT_LT(barycenter(problem, shared({.warm_start = found.potentials()})).summary().iterations,
            found.summary().iterations / 2);
}

TEST_F(Shards, MassCrossesAGap) {
  Random random(3);
  const Measure first = two_clusters(600, 301, random);
  const Measure second = two_clusters(200, 100, random);
  const auto expect_crossed = [](const Solution& found, const Solution& whole) {
    EXPECT_TRUE(found.summary().converged());
    EXPECT_LE(found.summary().iterations, 60);
    EXPECT_NEAR(found.summary().objective, whole.summary().objective, 1e-6);
  };
  expect_crossed(transport({own(first), second, Metric::sqeuclidean, 0.1}, shared()),
                 transport({first, second, Metric::sqeuclidean, 0.1}));
  BarycenterProblem problem{.sources = {first, second, two_clusters(30, 14, random)},
                            .theta = {1, 2, 3},
                            .prior = two_clusters(40, 20, random),
                            .epsilon = 0.1};
  const Solution whole = barycenter(problem);
  problem.sources = own(problem.sources);
  problem.theta = own(problem.theta);
  expect_crossed(barycenter(problem, shared()), whole);
}

TEST_F(Shards, MixturesAndDeconvolutions) {
  const EstimateProblem base = random_problem(60, 12, 1, 0.05, 0.05);
  const std::vector<std::int64_t> labels{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 1};
  const Mixture whole = mixture({base.source, base.prior, labels});
  const Mixture found = mixture({own(base.source), base.prior, labels}, shared());
  expect_alike(found, whole);
  EXPECT_EQ(found.assignments(), own(whole.assignments()));

  Random random(2);
  std::vector<double> sigmas = problems::uniform_cube(60, 1, random);
  for (double& sigma : sigmas) sigma = 0.05 + sigma / 10;
  for (const bool by_row : {false, true}) {
    const Matrix sigma = by_row ? Matrix(sigmas, 1) : Matrix{{0.1}};
    const Deconvolution all = deconvolve({base.source, sigma, base.prior});
    const Deconvolution part =
        deconvolve({own(base.source), by_row ? own(sigma) : sigma, base.prior}, shared());
    expect_alike(part, all);
    EXPECT_NEAR(part.log_likelihood(), all.log_likelihood(), 1e-7);
  }
}

TEST_F(Shards, EveryKindOfNoise) {
  const Matrix counts(std::vector<double>{0, 3, 1, 7, 0, 2, 5}, 1);
  const Matrix sizes(std::vector<double>{2, 8, 1, 9, 4, 6, 5}, 1);
  const Measure support{Matrix(std::vector{0.0, 0.2, 0.5, 0.9}, 1)};
  const Matrix matrix = [] {
    Random random(1);
    return Matrix(problems::uniform_cube(7, 4, random), 4);
  }();
  const auto shard = [&](const Matrix& rows) {
    return own(rows).rows() > 0 ? own(rows) : Matrix(std::vector<double>(), rows.columns());
  };
  const std::vector<std::pair<Noise, Noise>> noises{
      {Poisson{3.0}, Poisson{3.0}},
      {Binomial{sizes}, Binomial{shard(sizes)}},
      {Covariance{sizes}, Covariance{shard(sizes)}},
      {Likelihoods{matrix}, Likelihoods{shard(matrix)}}};
  for (const auto& [whole, part] : noises) {
    for (const double eta : {0.0, 0.3}) {
      const Deconvolution all = deconvolve({{counts}, 0.0, support, eta, whole});
      const Deconvolution found = deconvolve({{own(counts)}, 0.0, support, eta, part}, shared());
      expect_alike(found, all);
      EXPECT_NEAR(found.log_likelihood(), all.log_likelihood(), 1e-4);
      EXPECT_EQ(found.posterior().means.rows(), own(counts).rows());
    }
  }
}

TEST_F(Shards, MultiscaleMeetsItsToleranceOnAwkwardProblems) {
  int estimated = 0;
  const Options loose = shared({Multiscale{}, {.tolerance = 1e-2}});
  const Options close{Sinkhorn{},
                      {.tolerance = 1e-5, .max_iterations = 300},
                      Device::cpu(),
                      Precision::automatic,
                      1};
  for (std::uint64_t seed = 0; seed < 9; ++seed) {
    const EstimateProblem whole = problems::awkward_problem(seed, 2500).problem;
    const auto check = [&](const Solution& found, const Solution& truth) {
      EXPECT_TRUE(found.summary().converged()) << seed;
      EXPECT_LE(kl_divergence(truth.weights(), found.weights()), 3e-2) << seed;
      estimated += found.summary().certified ? 0 : 1;
    };
    check(estimate({own(whole.source), whole.prior, whole.cost, whole.epsilon, whole.eta}, loose),
          estimate(whole, close));
    if (seed > 1) continue;
    const std::vector sources{whole.source,
                              problems::awkward_problem(seed + 45, 1500).problem.source};
    check(barycenter({own(sources), {}, whole.prior, whole.cost, whole.epsilon}, loose),
          barycenter({sources, {}, whole.prior, whole.cost, whole.epsilon}, close));
    std::vector<std::int64_t> labels(whole.prior.points.rows());
    for (std::int64_t j = 0; j < std::ssize(labels); ++j)
      labels[j] = whole.prior.points(j, 0) > 0.5 ? 1 : 0;
    check(mixture({own(whole.source), whole.prior, labels, whole.cost, whole.epsilon}, loose),
          mixture({whole.source, whole.prior, labels, whole.cost, whole.epsilon}, close));
  }
  EXPECT_GE(estimated, 7);
}

TEST_F(Shards, OneRankCanCancelThemAllAtAnyMoment) {
  EstimateProblem problem = random_problem(3000, 3000, 2, 0.002, 0.05);
  problem.source = own(problem.source);
  for (const Method& method : {Method{Sinkhorn{}}, Method{Multiscale{}}}) {
    for (const double seconds : {1e-9, 0.002, 0.01, 0.03}) {
      const Stop stop{.tolerance = 1e-30, .max_seconds = is_last() ? seconds : 100};
      EXPECT_EQ(estimate(problem, shared({method, stop})).summary().status, Status::max_seconds);
    }
    Options options = shared({method});
    if (is_last()) options.on_progress = [](const Progress&) { return Verdict::cancel; };
    EXPECT_EQ(estimate(problem, options).summary().status, Status::cancelled);
  }
}

TEST_F(Shards, AFaultOnOneRankIsThrownOnAll) {
  const EstimateProblem whole = random_problem(30, 8, 1, 0.1, 0.2);
  EstimateProblem problem = whole;
  problem.source = is_last() ? Measure{{{NAN}}, {1.0}} : own(whole.source);
  EXPECT_THAT([&] { estimate(problem, shared()); }, is_refused_with("source.points(0, 0)"));
  const std::optional<int> finder = is_last() ? std::nullopt : std::optional(ranks_->size() - 1);
  EXPECT_THAT([&] { estimate(problem, shared()); },
              is_blamed_on({.name = "source.points", .row = 0, .column = 0, .rank = finder}));

  problem.source = own(whole.source);
  int calls = 0;
  int fatal_call = 0;
  problem.cost = custom_cost([&](const double* x, const double* y, int /*dimension*/) {
    if (is_last() && ++calls == fatal_call) throw std::runtime_error("the disk caught fire");
    return std::abs(*x - *y);
  });
  const auto expect_fault_at = [&](int call, const Options& options) {
    calls = 0;
    fatal_call = call;
    EXPECT_THAT([&] { estimate(problem, options); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("caught fire")));
  };
  // The last calls of a solve are those that store its costs. With no budget, every sweep calls.
  EXPECT_TRUE(estimate(problem, shared()).summary().converged());
  expect_fault_at(calls - 1, shared());
  Options unstored = shared();
  unstored.memory_budget = 0;
  expect_fault_at(1500, unstored);

  problem.cost = Metric::sqeuclidean;
  expect_alike(estimate(problem, shared()), estimate(whole));
  if (ranks_->size() == 1) return;
  EXPECT_THAT([&] { estimate(problem, shared({Sgd{}})); },
              is_refused_with("sgd runs on one device"));
  EXPECT_THAT([&] { return estimate(problem, shared()).gradients(); }, is_refused_with("shard"));
  if (is_last()) problem.epsilon = 0.2;
  EXPECT_THAT([&] { estimate(problem, shared()); }, is_refused_with("the same on every rank"));
}

}  // namespace
}  // namespace sower::tests

int main(int count, char** words) {
  MPI_Init(&count, &words);
  testing::InitGoogleMock(&count, words);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
