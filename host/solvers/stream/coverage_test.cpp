#include "host/solvers/stream/coverage_test.hpp"

#include <algorithm>

namespace sower {

CoverageTest::CoverageTest(const Problem& problem, Vec psi)
    : problem_(problem),
      psi_(std::move(psi)),
      masses_{filled(problem.backend(), psi_.size(), 0),
              filled(problem.backend(), psi_.size(), 0)} {}

void CoverageTest::add(const PieceSteps& steps, const Cloud& batch) {
  const PieceSteps::PiecePlan plan = steps.plan_of(batch, psi_, problem_.support.log_weights);
  const std::size_t half = points_[1] < points_[0] ? 1 : 0;
  const auto size = static_cast<double>(batch.count);
  masses_.at(half) = combine({{1, masses_.at(half)}, {size, exponential(plan.log_marginal)}});
  points_.at(half) += size;
  rows_.add(batch, plan.a);
}

/// Each half has twice the whole's noise. Where a column meets few draws it has less than twice,
/// so too little is taken out, and the error stays on the safe side.
Fit CoverageTest::result() const {
  constexpr double kStandardErrorsInKl = 1.5;
  // With a few draws a column, the halves overstate the noise by up to this share.
  constexpr double kNoiseLeftIn = 0.08;
  // Times 1 / draws: a part of the source that one test in twenty misses.
  constexpr double kUnseenMass = 3;
  const Cloud& target = problem_.support;
  const auto kl_of = [&](const Vec& masses, double points) {
    return divergence(combine({{1, logarithm(masses)}}, -std::log(points)), target.log_weights);
  };
  const Vec masses = combine({{1, masses_[0]}, {1, masses_[1]}});
  const double whole = kl_of(masses, points());
  const double of_halves =
      points_[0] * kl_of(masses_[0], points_[0]) + points_[1] * kl_of(masses_[1], points_[1]);
  const double noise = std::max(0.0, of_halves / points() - whole);
  const double kl = std::max(0.0, whole - noise);
  const double standard_error = std::sqrt(2 * (kl + noise) / points());
  return {.point = {{}, psi_.clone()},
          .objective = rows_.value() + weighted_sum(target.weights, psi_),
          .error = kl + kNoiseLeftIn * noise + kStandardErrorsInKl * standard_error +
                   kUnseenMass / points(),
          .gradient_norm = norm(combine({{1 / points(), masses}, {-1, target.weights}})),
          .objective_error = rows_.error()};
}

}  // namespace sower
