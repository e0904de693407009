// The proof over the whole space, on states that are wrong by a little where no atom is.

#include "host/solvers/atoms/gap_proof.hpp"

#include "host/intake/intake.hpp"
#include "host/solvers/atoms/chebyshev.hpp"
#include "kernels/devices.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

constexpr double kProofTolerance = 1e-8;

/// With offsets that make D the sum of each row's `heights` times exp(-cost).
GapProof proof_for(const Matrix& points, const Noise& noise, const std::vector<double>& heights,
                   double most_pairs = kInfinity) {
  const auto backend = kernels::make_cpu_backend(1);
  const Matrix origin(std::vector<double>(points.columns()), points.columns());
  const Intake intake = take_in(
      *backend,
      {.task = Task::deconvolve, .sources = {{points}}, .support = {origin}, .noise = noise});
  Monitor monitor;
  const Observed observed(intake.problem, monitor);
  std::vector<double> a;
  for (const Id row : observed.origins())
    a.push_back(std::log(heights[row] * static_cast<double>(heights.size())));
  return prove_gap(observed, Vec::from_host(*backend, a), kProofTolerance, 1e-14, most_pairs);
}

/// `heights` make D's largest value 1.
void expect_sharp_proof(const Matrix& points, const Noise& noise, std::vector<double> heights) {
  const GapProof right = proof_for(points, noise, heights);
  EXPECT_LE(right.bound, kProofTolerance);
  EXPECT_GE(right.bound, 0);
  for (double& height : heights) height *= 1 + 1.1 * kProofTolerance;
  const GapProof wrong = proof_for(points, noise, heights);
  EXPECT_EQ(wrong.bound, kInfinity);
  EXPECT_GT(wrong.peaks.rows(), 0);
}

TEST(GapProofs, APeakBetweenRows) {
  const double each = std::exp(0.125) / 2;
  expect_sharp_proof({{0.0}, {1.0}, {30.0}}, Gaussian{Matrix{{1.0}, {1.0}, {1.0}}},
                     {each, each, 0.5});
  expect_sharp_proof({{0.0, 0.0, 0.0}, {0.6, 0.0, 0.8}, {9.0, 3.0, 3.0}},
                     Gaussian{Matrix{{1.0}, {1.0}, {1.0}}}, {each, each, 0.5});
}

TEST(GapProofs, ANeedleOnASlope) {
  // The needle's own top is 1e-8 of its width from the sum's.
  expect_sharp_proof({{0.0}, {1.0}, {-20.0}}, Gaussian{Matrix{{1.0}, {1e-4}, {1.0}}},
                     {0.5 * std::exp(0.5) * 0.9, 0.55 - 2e-9, 0.1});
}

TEST(GapProofs, CorrelatedRowsMeetOutsideTheirBox) {
  // By symmetry at (0, 0.9), where each row's cost is 1/2.
  const Matrix covariances{{1.0, 0.9, 0.9, 1.0}, {1.0, -0.9, -0.9, 1.0}};
  const double each = std::exp(0.5) / 2;
  expect_sharp_proof({{-1.0, 0.0}, {1.0, 0.0}}, Covariance{covariances}, {each, each});
}

TEST(GapProofs, Counts) {
  // exp(-y) + e y exp(-y) is largest at y = 1 - 1 / e.
  const double each = 1 / std::exp(std::exp(-1.0));
  expect_sharp_proof({{0.0}, {1.0}, {400.0}}, Poisson{}, {each, each, 0.9});
  // 27 / 4 (p (1 - p)^2 + p^2 (1 - p)) is largest at 1 / 2.
  expect_sharp_proof({{1.0}, {2.0}}, Binomial{3.0}, {16.0 / 27, 16.0 / 27});
}

TEST(GapProofs, NoneBeyondItsAllowanceOrAlongAnExactRidge) {
  const Matrix points{{0.0, 0.0}, {1.0, 1.0}};
  EXPECT_LE(proof_for(points, Gaussian{Matrix{{1.0}, {0.0}}}, {1, 0.5}).bound, kProofTolerance);
  EXPECT_EQ(proof_for(points, Gaussian{Matrix{{1.0}, {2.0}}}, {0.51, 0.51}, 10).bound, kInfinity);
  EXPECT_EQ(proof_for(points, Gaussian{Matrix{{1.0, 0.0}}}, {0.1, 0.1}).bound, kInfinity);
}

TEST(GapProofs, TheDegreeInterpolatesTheSharpestDensityWithinItsError) {
  for (const double growth : {0.01, 2.0, 32.0}) {
    const int degree = ChebyshevSeries::degree_for(growth, 1e-9);
    const auto density = [&](double x) { return std::exp(-growth * std::pow(x - 0.1, 2)); };
    std::vector<double> values;
    for (int n = 0; n <= degree; ++n) values.push_back(density(ChebyshevSeries::node(degree, n)));
    ChebyshevSeries series({0, degree, 0}, values);
    double middle = 0;
    for (int halvings = 1; halvings <= 8; ++halvings) {
      const bool upper = halvings % 3 == 1;
      series = series.half(1, upper);
      middle += std::ldexp(upper ? 1 : -1, -halvings);
      EXPECT_NEAR(series.at_centre(), density(middle), 1e-9);
      EXPECT_GE(series.upper_bound() + 1e-9, density(middle - std::ldexp(1, -halvings)));
    }
  }
}

}  // namespace
}  // namespace sower::tests
