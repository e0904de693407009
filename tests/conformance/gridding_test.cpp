// A gridded pass on each back end, against the reference's on the same lattices.

#include "host/softmin/grid_sums.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

class Gridding : public Conformance {
 protected:
  /// `level(j)` is a column's potential in units of epsilon.
  template <class Level>
  static void expect_conformance(const Scene& scene, double slack, const Level& level) {
    const kernels::Capabilities device = make_backend()->capabilities();
    EXPECT_TRUE(conforms(1e-10, [&](Backend& backend) {
      const Intake intake = take_in(backend, scene);
      const Problem& problem = intake.problem;
      Monitor monitor;
      const GridDesign design =
          design_grid({problem.source, problem.support, scene.epsilon, slack, device}).value();
      const GridSums sums({problem, {scene.epsilon}, monitor}, design, problem.source,
                          problem.support);
      std::vector<double> both;
      for (const Onto onto : {Onto::source, Onto::support}) {
        std::vector<double> potential(
            (onto == Onto::source ? problem.support : problem.source).count);
        for (Index j = 0; j < std::ssize(potential); ++j) potential[j] = scene.epsilon * level(j);
        const Vec found = sums.softmin(onto, Vec::from_host(backend, potential));
        std::ranges::copy(combine({{1 / scene.epsilon, found}}).to_host(),
                          std::back_inserter(both));
      }
      return both;
    })) << scene.name;
  }

  static double uneven(Index j) { return j % 13 == 5 ? -kInfinity : 3 * std::sin(j); }
};
SOWER_RUN_ON(Gridding, every_backend());

TEST_P(Gridding, InEachDimensionWithNarrowAndWideWindows) {
  for (const double slack : {1e-3, 1e-8}) {
    expect_conformance(metric_scene(Metric::sqeuclidean, 1, 301, 150), slack, uneven);
    expect_conformance(metric_scene(Metric::sqeuclidean, 2, 67, 203), slack, uneven);
  }
  Scene cube = metric_scene(Metric::sqeuclidean, 3, 21, 37);
  cube.epsilon = 0.3;
  expect_conformance(cube, is_slow() ? 1e-2 : 1e-8, uneven);
}

TEST_P(Gridding, WhereNeighboursPotentialsDifferByMoreThanADoubleSpans) {
  Scene scene = metric_scene(Metric::sqeuclidean, 2, 45, 90);
  scene.epsilon = 0.004;
  expect_conformance(scene, 1e-5, [](Index j) { return -900.0 * static_cast<double>(j % 7); });
  expect_conformance(scene, 1e-5, [](Index j) { return j == 20 ? 0 : -kInfinity; });
  expect_conformance(scene, 1e-5, [](Index /*j*/) { return -kInfinity; });
}

TEST_P(Gridding, WithFarPointsAndASinglePoint) {
  Random random(2);
  Scene scene = metric_scene(Metric::sqeuclidean, 2, 1, 1);
  expect_conformance(scene, 1e-5, uneven);
  scene.source = two_clusters(250, 1, random);
  scene.support = two_clusters(300, 2, random);
  expect_conformance(scene, 1e-5, uneven);
}

}  // namespace
}  // namespace sower::tests
