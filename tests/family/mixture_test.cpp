#include "tests/support/backends.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using Numbers = std::vector<std::int64_t>;
using Words = std::vector<std::string>;

class Mixtures : public OnBackend {
 protected:
  /// Three heaps on a line. The source has 60%, 30% and 10% of its points near them.
  static MixtureProblem heaps(std::size_t count) {
    Random random(4);
    std::vector<double> source;
    std::vector<double> support;
    Words labels;
    for (std::size_t i = 0; i < count; ++i) {
      source.push_back((i % 10 < 6 ? 0 : i % 10 < 9 ? 1 : 2) + 0.05 + 0.08 * random.normal());
      support.push_back(static_cast<double>(i % 3) + 0.08 * random.normal());
      labels.emplace_back(i % 3 == 0 ? "zebra" : i % 3 == 1 ? "ant" : "moth");
    }
    return {{{source, 1}}, {{support, 1}}, labels, Metric::sqeuclidean, 0.03, 0.003};
  }
};
SOWER_RUN_ON(Mixtures, shipped_backends());

TEST_P(Mixtures, TheKnownCaseFromLabelsFromAMatrixAndBySgd) {
  for (const nlohmann::json& known : cases_of("mixture")) {
    const nlohmann::json& options = known.at("options");
    const Numbers labels = options.at("labels");
    MixtureProblem problem{{matrix_at(options, "source")},
                           {matrix_at(options, "support")},
                           labels,
                           Metric::sqeuclidean,
                           options.at("epsilon"),
                           options.at("eta")};
    Table columns(labels.size(), std::vector<double>(3));
    for (std::size_t j = 0; j < labels.size(); ++j) columns[j][labels[j] - 1] = 7;
    for (const Components& components : {Components{labels}, Components{Matrix(columns)}}) {
      problem.components = components;
      const Mixture fit = mixture(problem);
      EXPECT_TRUE(fit.summary().converged());
      EXPECT_LE(l1_distance(fit.weights(), known.at("weights")), 2e-4);
      EXPECT_NEAR(fit.summary().objective, known.at("objective"), objective_tolerance(known));
    }
    const double tolerance = is_slow() ? 0.1 : 1e-3;
    const Mixture sampled = mixture(problem, {Sgd{}, {.tolerance = tolerance}});
    EXPECT_TRUE(sampled.summary().converged());
    EXPECT_LE(kl_divergence(known.at("weights"), sampled.weights()), 3 * tolerance);
  }
}

TEST_P(Mixtures, OverlappingComponentsAndAClassPrior) {
  const EstimateProblem base = random_problem(9, 6, 2, 0.1, 1);
  const Table shapes{{1, 0}, {2, 1}, {1, 1}, {0, 3}, {4, 1}, {0, 2}};
  for (const double eta : {0.01, 0.3}) {
    const Mixture fit = mixture(
        {base.source, {base.prior.points}, Matrix(shapes), Metric::sqeuclidean, 0.1, eta, {1, 3}});
    const auto objective_at = [&](double first) {
      std::vector<double> nu;
      for (const auto& row : shapes) nu.push_back((first * row[0] + (1 - first) * row[1]) / 8);
      return eta * kl_divergence({first, 1 - first}, {0.25, 0.75}) +
             solve_densely(cost_table(base.source.points, base.prior.points),
                           normalised(base.source.weights, 9), nu, 0.1, HUGE_VAL)
                 .objective;
    };
    EXPECT_TRUE(fit.summary().converged());
    EXPECT_NEAR(fit.summary().objective, objective_at(fit.weights()[0]), 1e-9);
    EXPECT_NEAR(
        column_sums(rows_of(fit.memberships()))[0] + column_sums(rows_of(fit.memberships()))[1], 9,
        1e-9);
  }
}

TEST_P(Mixtures, TextLabelsGiveProportionsAndALabelForEachPoint) {
  const std::size_t count = is_slow() ? 30 : 20000;
  const Mixture fit = mixture(heaps(count), {.stop = {.tolerance = 1e-4}});
  EXPECT_TRUE(fit.summary().converged());
  // On a GPU, sweeps of this size are over before the first level would be.
  const bool sweeps = is_slow() || make_backend()->capabilities().gpu;
  EXPECT_EQ(fit.summary().method, sweeps ? "sinkhorn" : "multiscale");
  EXPECT_THAT(fit.classes(), ElementsAre("ant", "moth", "zebra"));
  EXPECT_THAT(fit.weights(),
              ElementsAre(DoubleNear(0.3, 2e-3), DoubleNear(0.1, 2e-3), DoubleNear(0.6, 2e-3)));
  const Numbers assigned = fit.assignments();
  std::size_t right = 0;
  for (std::size_t i = 0; i < count; ++i)
    right += assigned[i] == (i % 10 < 6 ? 2 : i % 10 < 9 ? 0 : 1) ? 1 : 0;
  EXPECT_GE(right, count - count / 500);
}

TEST_P(Mixtures, NumbersAscendAsNumbers) {
  const Matrix points{{0.0}, {1.0}, {2.0}};
  const Mixture fit = mixture(
      {{points, {1, 2, 7}}, {points}, Numbers{10, 9, -1}, Metric::sqeuclidean, 0.02, 0.002});
  EXPECT_THAT(fit.classes(), ElementsAre("-1", "9", "10"));
  EXPECT_THAT(fit.weights(),
              ElementsAre(DoubleNear(0.7, 1e-3), DoubleNear(0.2, 1e-3), DoubleNear(0.1, 1e-3)));
}

TEST_P(Mixtures, Refusals) {
  const Matrix points{{0.0}, {1.0}};
  const auto with = [&](const Components& components, const Weights& weights = {},
                        const Weights& prior = {}) {
    return [=] {
      mixture({.source = {points},
               .support = {points, weights},
               .components = components,
               .class_prior = prior});
    };
  };
  EXPECT_THAT(with(Numbers{1}), is_refused_with("1 labels", "2 support points"));
  EXPECT_THAT(with(Words{"a", ""}), is_refused_with("components[1] is empty"));
  EXPECT_THAT(with(Words{"a", "b"}, {1, 0}), is_refused_with("class 'b' has no mass"));
  EXPECT_THAT(with(Numbers{1, 2}, {}, {1, 2, 3}),
              is_refused_with("class_prior has 3", "2 classes"));
  EXPECT_THAT(with(Matrix{{1.0}, {-1.0}}), is_refused_with("components(1, 0) is -1"));
  EXPECT_THAT(with(Matrix{{1.0, 2.0}}), is_refused_with("components is 1 x 2"));
  EXPECT_THAT(with(points, {1, 2}), is_refused_with("support.weights cannot"));
}

}  // namespace
}  // namespace sower::tests
