#include "host/cells/cells.hpp"
#include "host/problem/placement.hpp"
#include "host/solvers/sgd/sampling_law.hpp"
#include "tests/conformance/scene.hpp"

#include <numeric>

namespace sower::tests {
namespace {

constexpr std::array<Index, 6> kSizes{1, 2, 127, 1025, 4097, 9001};

class Vectors : public Conformance {};
SOWER_RUN_ON(Vectors, every_backend());

Vec random_vector(Backend& backend, Index size, std::uint64_t seed) {
  Random random(seed);
  return Vec::from_host(backend, problems::uniform_cube(size, 1, random));
}

TEST_P(Vectors, ElementOperations) {
  for (const Index size : kSizes) {
    EXPECT_TRUE(conforms(1e-14, [&](Backend& backend) {
      const Vec x = random_vector(backend, size, 1);
      return exponential(combine({{2, logarithm(x)}, {-1, random_vector(backend, size, 2)}}, 0.5))
          .to_host();
    }));
  }
}

TEST_P(Vectors, Reductions) {
  for (const Index size : kSizes) {
    EXPECT_TRUE(conforms(1e-14 * static_cast<double>(size), [&](Backend& backend) {
      const Vec x = random_vector(backend, size, 1);
      const Vec y = random_vector(backend, size, 2);
      std::vector<double> totals = weighted_sums(x, random_vector(backend, 3 * size, 3), 3);
      totals.insert(totals.end(), {sum(x), largest(y), weighted_norm(x, y), log_sum_exp(x),
                                   divergence(x, y), static_cast<double>(find_non_finite(x, y))});
      return totals;
    }));
  }
}

TEST_P(Vectors, RunningSum) {
  const auto backend = make_backend();
  for (const Index size : kSizes) {
    std::vector<std::uint64_t> values(size);
    std::iota(values.begin(), values.end(), std::uint64_t{1} << 40U);
    auto buffer = Buffer<std::uint64_t>::from_host(*backend, values);
    backend->running_sum(buffer.data(), size);
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_EQ(buffer.to_host(), values);
  }
}

TEST_P(Vectors, SortingIsStable) {
  const auto backend = make_backend();
  for (const Index size : kSizes) {
    Random random(4);
    std::vector<std::uint64_t> keys(size);
    for (std::uint64_t& key : keys) key = random.below(200) * 0x9E3779B97F4A7C15ULL;
    auto sorted = Buffer<std::uint64_t>::from_host(*backend, keys);
    Buffer<Id> ids = enumerated(*backend, size);
    std::vector<Id> expected = ids.to_host();
    backend->sort_by_key(sorted.data(), ids.data(), size);
    std::ranges::stable_sort(expected, {}, [&](Id i) { return keys[i]; });
    std::ranges::sort(keys);
    EXPECT_EQ(ids.to_host(), expected);
    EXPECT_EQ(sorted.to_host(), keys);
  }
}

TEST_P(Vectors, SpatialOrderSortsALineDownToItsLeaves) {
  const auto backend = make_backend();
  for (const Index size : kSizes) {
    Cloud cloud = make_cloud(filled(*backend, size, 1), random_vector(*backend, size, 1), 1);
    std::vector<double> sorted = cloud.points.to_host();
    Placement placement;
    placement.order_in_space(cloud);
    EXPECT_EQ(placement.to_caller(cloud.points).to_host(), sorted);
    std::vector<double> found = cloud.points.to_host();
    for (Index leaf = 0; leaf < size; leaf += 4) {
      std::sort(found.begin() + leaf, found.begin() + std::min(size, leaf + 4));
    }
    std::ranges::sort(sorted);
    EXPECT_TRUE(agree(found, sorted, 1e-6));
  }
}

TEST_P(Vectors, CellsKeepTheMassAndTheMean) {
  const auto backend = make_backend();
  Intake intake = take_in(*backend, metric_scene(Metric::sqeuclidean, 3, 1, 3001));
  Cloud& cloud = intake.problem.support;
  Placement().order_in_space(cloud);
  RandomSource random;
  const Cells cells =
      cut_into_cells({score_splits(cloud, cloud.weights), filled(*backend, cloud.count, 0)}, 100);
  const Cloud coarse = represent_cells(cells, cloud, nullptr, {}, CostKind::squared, random).cloud;
  EXPECT_THAT(coarse.count, testing::AllOf(testing::Ge(90), testing::Le(100)));
  EXPECT_NEAR(sum(coarse.weights), 1, 1e-13);
  EXPECT_TRUE(agree(weighted_sums(coarse.weights, coarse.points, 3),
                    weighted_sums(cloud.weights, cloud.points, 3), 1e-13));
}

TEST_P(Vectors, AliasTableHoldsItsLaw) {
  const auto backend = make_backend();
  for (const Index size : {2, 127, 4097}) {
    Random random(6);
    std::vector<double> law(size);
    for (Index i = 0; i < size; ++i) law[i] = i % 5 == 1 ? 0 : std::pow(random.uniform(), -1.5);
    const double total = std::accumulate(law.begin(), law.end(), 0.0);
    for (double& probability : law) probability /= total;
    const auto table = make_alias_table(Vec::from_host(*backend, law)).to_host();
    std::vector<double> held(size);
    for (Index slot = 0; slot < size; ++slot) {
      const double own = table[slot].threshold * 0x1p-32;
      held[slot] += own / static_cast<double>(size);
      held[table[slot].alias] += (1 - own) / static_cast<double>(size);
    }
    EXPECT_TRUE(agree(held, law, 1e-9));
    for (Index i = 1; i < size; i += 5) EXPECT_EQ(held[i], 0);
  }
}

TEST_P(Vectors, StratifiedDraws) {
  EXPECT_TRUE(conforms(0, [](Backend& backend) {
    const Vec weights = random_vector(backend, 1025, 1);
    RandomSource random{9};
    const Buffer<Id> picks = draw_stratified(combine({{1 / 600.0, weights}}), 300, random);
    return gather(weights, picks).to_host();
  }));
}

TEST_P(Vectors, RunningOutOfMemorySaysHowMuchWasNeeded) {
  const auto backend = make_backend();
  const Vec held(*backend, 1000);
  constexpr Index kTooMany = Index{1} << 47;
  try {
    const Vec more(*backend, kTooMany);
    ADD_FAILURE() << "a petabyte was granted";
  } catch (const OutOfMemory& error) {
    EXPECT_EQ(error.bytes_needed(), 8 * (kTooMany + 1000));
    EXPECT_THAT(error.what(), testing::HasSubstr("needs at least 1073741825 MiB"));
  }
}

}  // namespace
}  // namespace sower::tests
