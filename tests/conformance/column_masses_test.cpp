// Sweeps that sum the plan both ways at once, against the reference's two passes.

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"
#include "tests/conformance/scene.hpp"

namespace sower::tests {
namespace {

class ColumnMasses : public Conformance {
 protected:
  void SetUp() override {
    Conformance::SetUp();
    if (!IsSkipped() && (on_gpu() || GetParam() == "reference"))
      GTEST_SKIP() << "it takes two passes";
  }

  /// `levels` is the support's potential in units of epsilon. Returns the pairs evaluated.
  static Index expect_conformance(const Scene& scene, const std::vector<double>& levels,
                                  double float_error = 1e-4) {
    Index pairs = 0;
    const auto sweep = [&](Backend& backend, Arithmetic arithmetic) {
      const Intake intake = take_in(backend, scene);
      Monitor monitor;
      const Passes passes(intake.problem, {scene.epsilon, arithmetic, 1e-9, false}, monitor);
      const RoundTrip done = passes.round_trip(
          intake.problem.source, combine({{scene.epsilon, Vec::from_host(backend, levels)}}));
      pairs = monitor.counts().pair_evaluations;
      std::vector<double> both = combine({{1 / scene.epsilon, done.a}}).to_host();
      std::ranges::copy(combine({{1 / scene.epsilon, done.psi}}).to_host(),
                        std::back_inserter(both));
      return both;
    };
    const std::vector<double> expected = sweep(*kernels::make_reference_backend(), Arithmetic::f64);
    EXPECT_TRUE(agree(sweep(*make_backend(), Arithmetic::f64), expected, 1e-7 * float_error))
        << scene.name;
    EXPECT_TRUE(agree(sweep(*make_backend(), Arithmetic::f32), expected, float_error))
        << scene.name;
    return pairs;
  }
};
SOWER_RUN_ON(ColumnMasses, every_backend());

TEST_P(ColumnMasses, EachPairIsEvaluatedOnce) {
  Random random(2);
  for (const auto& [rows, columns, dimension] : {std::array{1, 64, 1},
                                                 {5, 65, 2},
                                                 {131, 513, 3},
                                                 {259, 1025, 4},
                                                 {7, 511, 17},
                                                 {8321, 95, 2}}) {
    EXPECT_EQ(expect_conformance(metric_scene(Metric::sqeuclidean, dimension, rows, columns),
                                 problems::uniform_cube(columns, 1, random)),
              rows * columns);
  }
}

TEST_P(ColumnMasses, SoIsEachEntryOfAMatrix) {
  Random random(2);
  for (const Scene& scene : scenes(37, 531)) {
    if (!std::holds_alternative<CostMatrix>(scene.cost)) continue;
    EXPECT_EQ(expect_conformance(scene, problems::uniform_cube(531, 1, random)), 37 * 531);
  }
}

TEST_P(ColumnMasses, FaintAndEmptyColumnsStayExact) {
  constexpr int kColumns = 1700;
  const Scene scene = metric_scene(Metric::sqeuclidean, 2, 9, kColumns);
  for (const double slope : {-0.5, -0.05, 0.05, 0.5}) {
    std::vector<double> levels(kColumns);
    for (int j = 0; j < kColumns; ++j) {
      levels[j] = j % 13 == 5 ? -kInfinity : slope * (slope > 0 ? j - kColumns : j);
    }
    expect_conformance(scene, levels);
    std::fill_n(levels.begin(), 600, -kInfinity);
    expect_conformance(scene, levels, 2e-4);
  }
}

}  // namespace
}  // namespace sower::tests
