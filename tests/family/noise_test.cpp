#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <numbers>

namespace sower::tests {
namespace {

class Noises : public OnBackend {
 protected:
  static Matrix column(std::vector<double> values) { return {std::move(values), 1}; }
};
SOWER_RUN_ON(Noises, shipped_backends());

TEST_P(Noises, CountsAgreeWithTheirMatrixAndWithItsCosts) {
  const std::vector<double> counts{0, 3, 1, 7, 0, 2};
  const std::vector<double> sizes{2, 8, 1, 7, 0, 6};
  const std::vector<double> support{0, 0.25, 0.6, 1};
  for (const bool poisson : {true, false}) {
    std::vector<double> chances;
    std::vector<double> costs;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      for (const double y : support) {
        const double k = counts[i];
        const double n = sizes[i];
        chances.push_back(
            std::pow(y, k) / std::tgamma(k + 1) *
            (poisson ? std::pow(n, k) * std::exp(-n * y)
                     : std::pow(1 - y, n - k) * std::tgamma(n + 1) / std::tgamma(n - k + 1)));
        costs.push_back(-std::log(chances.back()));
      }
    }
    const Noise noise = poisson ? Noise(Poisson{column(sizes)}) : Binomial{column(sizes)};
    for (const double eta : {0.0, 0.4}) {
      const Deconvolution fit = deconvolve({{column(counts)}, 0.0, {column(support)}, eta, noise});
      const Deconvolution listed = deconvolve({.eta = eta, .noise = Likelihoods{{chances, 4}}});
      const Solution plain = estimate({.cost = CostMatrix{{costs, 4}}, .epsilon = 1, .eta = eta});
      EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
      EXPECT_LE(l1_distance(fit.weights(), plain.weights()), 1e-4);
      EXPECT_LE(l1_distance(listed.weights(), plain.weights()), 1e-4);
      EXPECT_NEAR(fit.log_likelihood(), listed.log_likelihood(), 1e-4);
      EXPECT_NEAR(fit.predict().log_likelihoods()[1], listed.predict().log_likelihoods()[1], 1e-4);
    }
  }
}

TEST_P(Noises, AtomsLieExactlyOnTheEnds) {
  const Deconvolution fit =
      deconvolve({.source = {column({0, 20}), {3, 1}}, .noise = Binomial{20.0}});
  EXPECT_TRUE(fit.summary().converged() && fit.summary().certified);
  EXPECT_EQ(rows_of(fit.support()), (Table{{0.0}, {1.0}}));
  EXPECT_NEAR(fit.log_likelihood(), 3 * std::log(0.75) + std::log(0.25), 1e-9);
  const Prediction own = fit.predict();
  EXPECT_EQ(own.quantiles(0.99)(0, 0), 0);
  EXPECT_EQ(own.above(0)(1, 0), 1);
  EXPECT_THAT([&] { return fit.predict({{0.0}, {5.0}}); },
              is_refused_with("points row 1", "no component can explain"));
}

TEST_P(Noises, OneAtomIsAtThePooledMean) {
  const Matrix covariances{{1.0, 0.5, 0.5, 1.0}, {1.0, -0.5, -0.5, 1.0}};
  const Deconvolution fit =
      deconvolve({.source = {{{0.0, 0.0}, {0.4, 0.0}}}, .noise = Covariance{covariances}},
                 {.stop = {.tolerance = is_slow() ? 1e-4 : 1e-9}});
  ASSERT_EQ(fit.support().rows(), 1);
  EXPECT_NEAR(fit.support()(0, 0), 0.2, 5e-3);
  EXPECT_NEAR(fit.support()(0, 1), 0.1, 5e-3);
  EXPECT_NEAR(fit.log_likelihood(), -2 * std::log(2 * std::numbers::pi) - std::log(0.75) - 0.04,
              1e-3);
}

TEST_P(Noises, RepeatedObservationsMerge) {
  std::vector<double> counts(600);
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i] = static_cast<double>(i % 3 * 4);
  const Measure support{column({0.5, 7})};
  const Deconvolution many = deconvolve({{column(counts)}, 0.0, support, 0, Poisson{}});
  const Deconvolution few =
      deconvolve({{column({0, 4, 8}), {200, 200, 200}}, 0.0, support, 0, Poisson{}});
  EXPECT_LT(many.summary().pair_evaluations, 600);
  EXPECT_NEAR(many.log_likelihood(), few.log_likelihood(), 1e-8);
  EXPECT_NEAR(many.posterior().means(598, 0), few.posterior().means(1, 0), 1e-6);
}

}  // namespace
}  // namespace sower::tests
