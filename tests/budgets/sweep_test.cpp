// What a Sinkhorn sweep asks of a GPU.

#include "host/api/solve.hpp"
#include "tests/support/counting_backend.hpp"
#include "tests/support/fixtures.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace sower::tests {
namespace {

enum class ShortCut : std::uint8_t { none, bounded, stored };

/// The most that any sweep asked for, of those after the first two. The second is the first with a
/// history, and reserves what its inner products need. Steps that also made a coarse correction,
/// and so counted more pairs, go to `corrected` unless that is null. A correction displaces kept
/// scratch, so it is charged with the next sweep's allocations.
template <class AnyProblem>
Demands dearest_sweep(const AnyProblem& problem, Precision precision = Precision::f64,
                      ShortCut short_cut = ShortCut::none,
                      std::vector<Demands>* corrected = nullptr) {
  const auto backend = std::make_shared<CountingBackend>();
  std::vector<Demands> at_reports;
  std::vector<std::int64_t> pairs;
  solve(request_of(problem),
        {.method = Sinkhorn{short_cut == ShortCut::bounded},
         .stop = {.tolerance = precision == Precision::f64 ? 1e-18 : 1e-7, .max_iterations = 40},
         .precision = precision,
         .on_progress =
             [&](const Progress& progress) {
               if (progress.heartbeat) return;
               at_reports.push_back(backend->demands());
               pairs.push_back(progress.pair_evaluations);
             },
         .memory_budget = short_cut == ShortCut::stored ? Options().memory_budget : 0},
        backend);
  // In doubles, past the depth of Anderson's history.
  EXPECT_GT(at_reports.size(), precision == Precision::f64 ? 14U : 4U);
  // A solve in floats may end with a sweep in doubles, whose scratch is of another size.
  if (precision != Precision::f64) at_reports.pop_back();
  Demands most;
  bool follows_correction = false;
  for (std::size_t k = 2; k < at_reports.size(); ++k) {
    Demands sweep = at_reports[k] - at_reports[k - 1];
    const bool corrects = corrected != nullptr && pairs[k] - pairs[k - 1] > pairs[1] - pairs[0];
    if (std::exchange(follows_correction, corrects))
      corrected->back().allocations += std::exchange(sweep.allocations, 0);
    if (corrects) {
      corrected->push_back(sweep);
      continue;
    }
    most = {std::max(most.launches, sweep.launches), std::max(most.copies, sweep.copies),
            std::max(most.waits, sweep.waits), std::max(most.allocations, sweep.allocations)};
  }
  return most;
}

void expect_within_budget(const Demands& sweep, std::int64_t launches = 10) {
  EXPECT_LE(sweep.launches, launches);
  EXPECT_EQ(sweep.waits, 1);
  EXPECT_EQ(sweep.allocations, 0);
}

/// Of at most 48 cells each.
void expect_corrections_within_budget(const std::vector<Demands>& corrections) {
  constexpr int kCells = 48;
  for (const Demands& correction : corrections) {
    EXPECT_LE(correction.waits, 4 * kCells);
    EXPECT_LE(correction.allocations, 4 * kCells);
  }
}

/// By default too large for a pass in one launch.
EstimateProblem slow_problem(int dimension, std::size_t rows = 300, std::size_t columns = 3000) {
  return random_problem(rows, columns, dimension, 0.005, 0.1);
}

TEST(SweepBudget, TheEstimatorAndTransportTakeTenLaunchesOneWaitAndNoAllocation) {
  for (const int dimension : {2, 8}) {
    const EstimateProblem problem = slow_problem(dimension);
    const Demands sweep = dearest_sweep(problem);
    expect_within_budget(sweep);
    EXPECT_EQ(sweep.launches, 10);
    // Of psi, for the listener.
    EXPECT_EQ(sweep.copies, 1);
    expect_within_budget(dearest_sweep(problem, Precision::f32));
    std::vector<Demands> corrections;
    expect_within_budget(
        dearest_sweep(as_transport(problem), Precision::f64, ShortCut::none, &corrections));
    expect_corrections_within_budget(corrections);
  }
}

TEST(SweepBudget, HoldsForAWeakPriorAndForAMatrix) {
  EstimateProblem problem = slow_problem(2);
  problem.eta = *problem.epsilon / 10;
  expect_within_budget(dearest_sweep(problem));

  Random random(3);
  constexpr int kPoints = 60;
  const CostMatrix costs{{problems::uniform_cube(kPoints, kPoints, random), kPoints}};
  expect_within_budget(dearest_sweep(TransportProblem{.cost = costs, .epsilon = 0.02}));
}

TEST(SweepBudget, HoldsWherePairsAreSkipped) {
  const EstimateProblem problem = random_problem(2048, 2048, 2, 0.001, 0.02);
  expect_within_budget(dearest_sweep(problem, Precision::f64, ShortCut::bounded));
}

TEST(SweepBudget, HoldsWhereCostsAreStored) {
  expect_within_budget(dearest_sweep(slow_problem(64), Precision::f64, ShortCut::stored), 8);
}

TEST(SweepBudget, AGriddedSweepTakesTwoLaunchesMoreForEachAxis) {
  const EstimateProblem problem = random_problem(100000, 100000, 2, 0.01, 0.2);
  expect_within_budget(dearest_sweep(problem, Precision::f32, ShortCut::bounded), 16);
}

TEST(SweepBudget, HoldsForPictures) {
  const Matrix grid = grid_points({32, 32});
  std::vector<double> light(grid.rows());
  std::iota(light.begin(), light.end(), 1);
  expect_within_budget(dearest_sweep(EstimateProblem{{grid, light}, {grid}, {}, 0.01, 0.2}));
}

/// Each of a sweep's two responses also multiplies by M and by its transpose, and the drift of the
/// answer is measured. A correction checks that estimate.
TEST(SweepBudget, AMixingTakesMoreLaunchesAndNoMoreWaits) {
  Random random(4);
  BarycenterProblem barycenter{.prior = random_measure(200, 2, random), .epsilon = 0.02};
  for (int k = 0; k < 5; ++k) barycenter.sources.push_back(random_measure(100, 2, random));
  std::vector<Demands> checks;
  expect_within_budget(dearest_sweep(barycenter, Precision::f64, ShortCut::none, &checks), 15);

  const EstimateProblem clouds = slow_problem(2, 300, 200);
  std::vector<std::int64_t> labels(200);
  for (std::size_t j = 0; j < labels.size(); ++j) labels[j] = static_cast<std::int64_t>(j % 4);
  expect_within_budget(dearest_sweep(MixtureProblem{clouds.source, clouds.prior, labels, {}, 0.02},
                                     Precision::f64, ShortCut::none, &checks),
                       19);
  EXPECT_THAT(checks, testing::SizeIs(testing::AllOf(testing::Ge(2), testing::Le(4))));
  expect_corrections_within_budget(checks);
}

}  // namespace
}  // namespace sower::tests
