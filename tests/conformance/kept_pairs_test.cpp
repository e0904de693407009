// Screened and stored pairs on each back end.

#include "host/problem/cost_table.hpp"
#include "host/softmin/pair_memory.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

/// A scene with its true costs, and levels that about a tenth of the pairs lie below.
struct ScreenedScene {
  ScreenedScene(Backend& device, const Scene& scene)
      : backend(device),
        intake(take_in(device, scene)),
        costs(tabulate_costs(device, problem.cost, problem.source.side(), problem.support.side())
                  .to_host()) {
    std::vector<double> sorted = costs;
    std::ranges::sort(sorted);
    level = sorted[sorted.size() / 10];
  }

  [[nodiscard]] std::optional<KeptPairs> screen(double depth, double up_to, Index capacity,
                                                std::optional<KeptPairs::Earlier> earlier = {}) {
    return KeptPairs::screen({problem, monitor, problem.epsilon, depth, capacity},
                             {filled(backend, problem.source.count, up_to / 4),
                              filled(backend, problem.support.count, 3 * up_to / 4)},
                             std::move(earlier));
  }

  /// Each side lists every pair below `least` once, in order and with its cost, and none above
  /// `most`.
  void expect_lists(const KeptPairs& kept, double least, double most) const {
    const Index columns = problem.support.count;
    for (const Onto onto : {Onto::source, Onto::support}) {
      const std::vector<std::uint64_t> starts = kept.lists(onto).starts.to_host();
      const std::vector<Id> partners = kept.lists(onto).partners.to_host();
      const std::vector<double> listed = kept.lists(onto).costs.to_host();
      Index below = 0;
      for (Index own = 0; own + 1 < std::ssize(starts); ++own) {
        for (std::uint64_t e = starts[own]; e < starts[own + 1]; ++e) {
          ASSERT_TRUE(e == starts[own] || partners[e - 1] < partners[e]);
          const double cost = costs.at(onto == Onto::source ? own * columns + partners[e]
                                                            : partners[e] * columns + own);
          ASSERT_NEAR(listed[e], cost, 1e-12 * level);
          ASSERT_LE(cost, most);
          below += cost < least ? 1 : 0;
        }
      }
      EXPECT_EQ(below, std::ranges::count_if(costs, [least](double cost) { return cost < least; }));
    }
  }

  Backend& backend;
  Intake intake;
  const Problem& problem = intake.problem;
  Monitor monitor;
  std::vector<double> costs;
  double level = 0;
};

std::vector<Scene> scenes_with_geometry(std::size_t rows, std::size_t columns) {
  std::vector<Scene> all = scenes(rows, columns);
  std::erase_if(all,
                [](const Scene& scene) { return !std::holds_alternative<Metric>(scene.cost); });
  return all;
}

class KeptAndStoredPairs : public Conformance {};
SOWER_RUN_ON(KeptAndStoredPairs, every_backend());

TEST_P(KeptAndStoredPairs, AScreenMissesNoPairInAnyArithmetic) {
  const auto backend = make_backend();
  std::vector<Scene> all = scenes_with_geometry(19, 45);
  // From 16 dimensions a deep screen is coarse.
  for (const int dimension : {16, 37})
    all.push_back(metric_scene(Metric::sqeuclidean, dimension, 35, 141));
  for (const Scene& scene : all) {
    SCOPED_TRACE(scene.name);
    ScreenedScene screened(*backend, scene);
    const double level = screened.level;
    // The shallow one takes doubles.
    for (const double depth : {level, 1e-8 * level})
      screened.expect_lists(screened.screen(depth, level, 5000).value(), level, level + depth / 4);
  }
}

TEST_P(KeptAndStoredPairs, AScreenThatOverflowsKeepsNothing) {
  const auto backend = make_backend();
  ScreenedScene screened(*backend, metric_scene(Metric::sqeuclidean, 20, 35, 141));
  EXPECT_FALSE(screened.screen(screened.level, screened.level, 50).has_value());
}

TEST_P(KeptAndStoredPairs, EarlierPairsStayOnceIfTheyAreWithinReach) {
  const auto backend = make_backend();
  ScreenedScene screened(*backend, metric_scene(Metric::sqeuclidean, 2, 35, 141));
  const double level = screened.level;
  const double depth = 1e-8 * level;
  KeptPairs wide = screened.screen(depth, 2 * level, 5000).value();
  const KeptPairs narrow =
      screened.screen(depth, level / 2, 5000, std::move(wide).retained_within(level)).value();
  screened.expect_lists(narrow, 1.499 * level, 1.501 * level);
}

TEST_P(KeptAndStoredPairs, SoftminsOverTheListsAndTheirBound) {
  const Scene scene = metric_scene(Metric::euclidean, 3, 35, 141);
  EXPECT_TRUE(conforms(1e-11, [&](Backend& backend) {
    ScreenedScene screened(backend, scene);
    const KeptPairs kept = screened.screen(1e-8, 2.5 * screened.level, 5000).value();
    const Vec potential = combine({{scene.epsilon, screened.problem.support.log_weights}});
    const Vec a = kept.softmin(Onto::source, potential, scene.epsilon);
    std::vector<double> all = kept.softmin(Onto::support, a, scene.epsilon).to_host();
    all.push_back(kept.dropped(Onto::source, potential, a, scene.epsilon));
    return all;
  }));
}

TEST_P(KeptAndStoredPairs, StoredCostsAreTheCosts) {
  const auto backend = make_backend();
  std::vector<Scene> all = scenes(19, 45);
  std::erase_if(all,
                [](const Scene& scene) { return std::holds_alternative<CostMatrix>(scene.cost); });
  all.push_back(metric_scene(Metric::sqeuclidean, 37, 131, 67));
  all.push_back(metric_scene(Metric::sqeuclidean, 5, 1, 1));
  for (const Scene& scene : all) {
    ScreenedScene screened(*backend, scene);
    const StoredCosts costs({screened.problem, {.slack = 1e-6}, screened.monitor});
    const Problem& matrix = costs.problem();
    EXPECT_TRUE(
        agree(tabulate_costs(*backend, matrix.cost, matrix.source.side(), matrix.support.side())
                  .to_host(),
              screened.costs, 1e-10 * scene.epsilon))
        << scene.name;
  }
}

}  // namespace
}  // namespace sower::tests
