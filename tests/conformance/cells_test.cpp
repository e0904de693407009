// The tree, its cells and the search for outliers, each against a plain loop.

#include "host/problem/placement.hpp"
#include "host/solvers/multiscale/outliers.hpp"
#include "tests/conformance/scene.hpp"

#include <bit>
#include <numeric>

namespace sower::tests {
namespace {

class Trees : public Conformance {
 protected:
  std::unique_ptr<Backend> backend_;

  void SetUp() override {
    Conformance::SetUp();
    if (!IsSkipped()) backend_ = make_backend();
  }

  [[nodiscard]] Vec on_device(const std::vector<double>& values) const {
    return Vec::from_host(*backend_, values);
  }

  /// In the unit cube. Every seventh point has no mass.
  [[nodiscard]] Cloud cube(Index count, int dimension, std::uint64_t seed = 1) const {
    Random random(seed);
    std::vector<double> weights = problems::uniform_cube(count, 1, random);
    for (Index i = 3; i < count; i += 7) weights[i] = 0;
    return make_cloud(normalised(on_device(weights)),
                      on_device(problems::uniform_cube(count, dimension, random)), dimension);
  }

  /// Runs of `size` points.
  [[nodiscard]] Cells runs(Index count, Index size) const {
    std::vector<Id> cell_of(count);
    std::vector<Id> starts;
    for (Id i = 0; i < count; ++i) {
      if (i % size == 0) starts.push_back(i);
      cell_of[i] = static_cast<Id>(i / size);
    }
    starts.push_back(static_cast<Id>(count));
    return {std::ssize(starts) - 1, Buffer<Id>::from_host(*backend_, cell_of),
            Buffer<Id>::from_host(*backend_, starts)};
  }
};
SOWER_RUN_ON(Trees, every_backend());

/// Whether some axis separates the halves of every node above the leaves.
bool is_kd_order(const std::vector<double>& points, int dimension) {
  const Index count = std::ssize(points) / dimension;
  for (Index half = Index{1} << kernels::kLeafBits; half < count; half *= 2) {
    for (Index middle = half; middle < count; middle += 2 * half) {
      bool separated = false;
      for (int k = 0; k < dimension; ++k) {
        double below = -kInfinity;
        double above = kInfinity;
        for (Index i = middle - half; i < std::min(middle + half, count); ++i) {
          const double x = points[i * dimension + k];
          (i < middle ? below : above) = i < middle ? std::max(below, x) : std::min(above, x);
        }
        // Positions are floats.
        separated |= below <= above + 1e-6 * (1 + std::abs(above));
      }
      if (!separated) return false;
    }
  }
  return true;
}

TEST_P(Trees, AnAxisSeparatesTheHalvesOfEveryNode) {
  for (const auto& [count, dimension] : {std::pair{4096, 2}, {700, 9}, {20500, 3}}) {
    Random random(2);
    // One axis has few values, and the others have tails.
    std::vector<double> given(static_cast<std::size_t>(count) * dimension);
    for (std::size_t k = 0; k < given.size(); ++k)
      given[k] = k % dimension == 0 ? static_cast<double>(random.below(5)) : random.student(4);
    Cloud cloud = make_cloud(filled(*backend_, count, 1.0 / count), on_device(given), dimension);
    Placement placement;
    placement.order_in_space(cloud);
    EXPECT_EQ(placement.to_caller(cloud.points, dimension).to_host(), given);
    EXPECT_TRUE(is_kd_order(cloud.points.to_host(), dimension)) << count;
  }
}

TEST_P(Trees, EqualPointsAreStillAllOrdered) {
  constexpr Index kCount = 8200;
  Cloud cloud = make_cloud(filled(*backend_, kCount, 1), filled(*backend_, kCount, 3), 1);
  Placement placement;
  placement.order_in_space(cloud);
  std::vector<Id> places = placement.places(cloud);
  std::ranges::sort(places);
  EXPECT_EQ(places, enumerated(*backend_, kCount).to_host());
}

TEST_P(Trees, AScoreIsItsNodesMassTimesVariance) {
  for (const Index count : {1, 2, 1024, 1025, 5001}) {
    const Cloud cloud = cube(count, 1);
    const Vec other = cube(count, 1, 2).weights;
    const Law law(cloud.weights, other, 0.25);
    const std::vector<double> x = cloud.points.to_host();
    const std::vector<double> mass = law.values().to_host();
    std::vector<double> expected{kInfinity};
    for (Index middle = 1; middle < count; ++middle) {
      const Index half = middle & -middle;
      std::array<double, 3> sums{};
      for (Index i = middle - half; i < std::min(middle + half, count); ++i) {
        for (int power = 0; power < 3; ++power) sums[power] += mass[i] * std::pow(x[i], power);
      }
      expected.push_back(sums[2] - sums[1] * sums[1] / sums[0]);
    }
    EXPECT_TRUE(agree(score_splits(cloud, law).to_host(), expected, 1e-13)) << count;
  }
}

TEST_P(Trees, AThresholdLeavesNearlyAsManyAsWanted) {
  Random random(3);
  std::vector<double> scores = problems::uniform_cube(9001, 1, random);
  for (double& score : scores) score = score < 0.1 ? 0 : std::exp(-60 * score);
  for (const Index wanted : {300, 5000}) {
    const double threshold = threshold_for(on_device(scores), wanted);
    const auto above = [&](double bound) {
      return std::ranges::count_if(scores, [=](double score) { return score > bound; });
    };
    EXPECT_LE(above(threshold), wanted);
    EXPECT_GT(above(threshold / 1.04), wanted);
  }
  EXPECT_EQ(threshold_for(filled(*backend_, 10, 0), 3), 0);
}

TEST_P(Trees, TwoCloudsAreCutAsEachIsAlone) {
  const std::array clouds{cube(3001, 2), cube(90, 2)};
  const std::array scores{score_splits(clouds[0], clouds[0].weights),
                          score_splits(clouds[1], clouds[1].weights)};
  std::vector<double> marks(3001);
  marks[0] = marks[1234] = marks[3000] = 1;
  const std::array pins{on_device(marks), filled(*backend_, 90, 0)};
  for (const Index wanted : {40, 100}) {
    const auto both = cut_into_cells({scores[0], pins[0]}, {scores[1], pins[1]}, wanted);
    for (int s = 0; s < 2; ++s) {
      const std::vector<Id> starts = both[s].starts.to_host();
      EXPECT_EQ(starts, cut_into_cells({scores[s], pins[s]}, wanted).starts.to_host());
      std::vector<Id> cell_of;
      for (Id cell = 0; cell < both[s].count; ++cell) cell_of.resize(starts[cell + 1], cell);
      EXPECT_EQ(both[s].cell_of.to_host(), cell_of);
    }
    EXPECT_THAT(both[0].starts.to_host(), testing::IsSupersetOf({0, 1, 1234, 1235, 3000, 3001}));
    EXPECT_THAT(both[1].count, testing::AllOf(testing::Le(wanted), testing::Ge(wanted * 85 / 100)));
  }
}

TEST_P(Trees, ACentroidHasItsCellsMeans) {
  constexpr Index kSize = 300;
  const Cloud cloud = cube(1000, 1);
  RandomSource random;
  const Representatives found = represent_cells(runs(cloud.count, kSize), cloud, nullptr,
                                                cloud.points, CostKind::squared, random);
  const std::vector<double> x = cloud.points.to_host();
  const std::vector<double> weights = cloud.weights.to_host();
  std::vector<double> masses(4);
  std::vector<double> members(4);
  std::vector<double> means(4);
  for (Index i = 0; i < cloud.count; ++i) {
    masses[i / kSize] += weights[i];
    members[i / kSize] += weights[i] > 0 ? 1 : 0;
  }
  for (Index i = 0; i < cloud.count; ++i) means[i / kSize] += weights[i] * x[i] / masses[i / kSize];
  EXPECT_EQ(found.members.to_host(), members);
  EXPECT_TRUE(agree(exponential(found.cloud.log_weights).to_host(), masses, 1e-14));
  EXPECT_TRUE(agree(found.cloud.points.to_host(), means, 1e-14));
  EXPECT_TRUE(agree(found.potential.to_host(), means, 1e-14));
}

TEST_P(Trees, MembersAreDrawnByTheLawAndReweighed) {
  constexpr Index kCells = 1000;
  const std::array odds{0.1, 0.0, 0.6, 0.3};
  const Cloud cloud = cube(4 * kCells, 5);
  std::vector<double> given(cloud.count);
  for (Index i = 0; i < cloud.count; ++i) given[i] = odds[i % 4] / kCells;
  const Vec probabilities = on_device(given);
  const Law law(probabilities);
  RandomSource random;
  const Representatives found =
      represent_cells(runs(cloud.count, 4), cloud, &law, {}, CostKind::squared, random);
  std::array<double, 4> drawn{};
  for (const Id pick : found.picks.to_host()) ++drawn[pick % 4];
  for (int k = 0; k < 4; ++k)
    EXPECT_NEAR(drawn[k], kCells * odds[k], 4 * std::sqrt(kCells * odds[k] * (1 - odds[k])));
  const Vec ratios = exponential(combine({{1, gather(cloud.log_weights, found.picks)},
                                          {-1, logarithm(gather(probabilities, found.picks))}}));
  EXPECT_TRUE(agree(found.cloud.weights.to_host(), normalised(ratios).to_host(), 1e-14));
  EXPECT_EQ(found.cloud.points.to_host(), gather(cloud.points, found.picks, 5).to_host());
}

TEST_P(Trees, RepeatsAreMergedInALargeCloud) {
  constexpr Index kCount = Index{1} << 16;
  for (const Index repeats : {Index{0}, kCount / 30}) {
    std::vector<double> points(kCount);
    std::iota(points.begin() + repeats, points.end(), 0);
    Cloud cloud = make_cloud(filled(*backend_, kCount, 1.0 / kCount), on_device(points), 1);
    Placement().merge_equal_points(cloud);
    EXPECT_EQ(cloud.count, kCount - repeats);
  }
}

TEST_P(Trees, WeighedPotentialsAndTheirSquares) {
  const Cloud rows = cube(1300, 1);
  const Cloud columns = cube(200, 1, 2);
  const Deferred<kernels::Normaliser> unit(*backend_);
  const kernels::Normaliser none{};
  backend_->copy(unit.on_device(), &none, sizeof none, kernels::Direction::to_device);
  Vec a(*backend_, rows.count);
  Vec psi(*backend_, columns.count);
  const Deferred<kernels::WeighPotentials::Totals> sums(*backend_);
  const kernels::SoftmaxView nu{columns.log_weights.data(), unit.on_device()};
  backend_->accumulate(
      rows.count, kernels::WeighPotentials{rows.count, rows.log_weights.data(), rows.points.data(),
                                           columns.count, nu, columns.points.data(), 0.1, a.data(),
                                           psi.data(), sums.on_device()});
  EXPECT_NEAR(std::sqrt(sums.value().row_squares), weighted_norm(rows.weights, rows.points), 1e-14);
  EXPECT_NEAR(std::sqrt(sums.value().column_squares),
              weighted_norm(columns.weights, columns.points), 1e-14);
  EXPECT_TRUE(
      agree(a.to_host(), with_weights(rows.log_weights, rows.points, 0.1).to_host(), 1e-14));
  EXPECT_TRUE(agree(psi.to_host(), with_weights(columns.log_weights, columns.points, 0.1).to_host(),
                    1e-14));
}

TEST_P(Trees, TheMostHarmfulRowsAndTheirColumnsArePinned) {
  constexpr Index kCount = 1500;
  constexpr Index kSize = 700;
  // Each row's only partner is the column in the same place.
  std::vector<double> line(kCount);
  std::iota(line.begin(), line.end(), 0);
  const auto cloud = [&] {
    return make_cloud(filled(*backend_, kCount, 1.0 / kCount), on_device(line), 1);
  };
  const Problem problem{{CostKind::squared, 1}, cloud(), cloud(), 0.01, 0.02, kl_marginal()};
  const Membership cells{runs(kCount, kSize).cell_of, {}, on_device({kSize, kSize, 100})};
  Monitor monitor;
  const sower::Passes passes(problem, {problem.epsilon}, monitor);
  for (const Index hidden : {0, 5, 40}) {
    std::vector<double> a(kCount);
    std::vector<double> pins(kCount);
    for (Index k = 0; k < hidden; ++k) {
      a[30 * k] = std::pow(1.05, k);
      pins[30 * k] = k >= hidden - 32 ? 1 : 0;
    }
    DualPoint point{on_device(a), filled(*backend_, kCount, 0)};
    const Target target(problem, point.psi);
    Outliers outliers(problem);
    RandomSource random;
    const auto inspect = [&] {
      return outliers.inspect({point, target, cells, cells, filled(*backend_, 3, 0)}, passes,
                              random);
    };
    const ProbeEmphasis emphasis = inspect().value_or(ProbeEmphasis());
    ASSERT_EQ(outliers.row_pins().to_host(), pins);
    const double pinned = std::accumulate(pins.begin(), pins.end(), 0.0);
    std::vector<double> law(kCount);
    for (Index i = 0; i < kCount; ++i) {
      law[i] = std::pow(i < 2 * kSize ? kSize : 100, -2) / (2.0 / kSize + 1.0 / 100);
      if (pinned > 0) law[i] = (law[i] + pins[i] / pinned) / 2;
    }
    EXPECT_TRUE(agree(emphasis.rows.to_host(), law, 1e-14));
    EXPECT_NEAR(sum(emphasis.columns), 1, 1e-12);
    EXPECT_EQ(weighted_sum(outliers.row_pins(), outliers.column_pins()), pinned);
    EXPECT_LE(sum(outliers.column_pins()), 96);

    a[7] = kInfinity;
    point.a = on_device(a);
    EXPECT_FALSE(inspect().has_value());
  }
}

}  // namespace
}  // namespace sower::tests
