#include "host/solvers/stream/held_out_test.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// A part of the source this many times 1 / draws is missed once in twenty tests, and one that
/// would exceed the estimate's factor of three, once in eight thousand.
constexpr double kUnseenDraws = 3;

/// Where no draw has been, nu can be exp(-1000), and a rare cluster there would cost a thousand
/// times its mass. So nu is kept above a small multiple of the prior.
Vec with_floor_on_nu(const Problem& problem, const Vec& psi, double tolerance) {
  constexpr double kFloorShareOfTolerance = 0.02;
  const double eta = problem.eta;
  const double log_sum = log_sum_exp(combine({{1, problem.support.log_weights}, {-1 / eta, psi}}));
  Vec negated = combine({{-1, psi}});
  raise_to(negated, eta * (std::log(kFloorShareOfTolerance * std::min(tolerance, 1.0)) + log_sum));
  return combine({{-1, negated}});
}

}  // namespace

HeldOutTest::HeldOutTest(const Problem& problem, const Vec& psi, double tolerance)
    : problem_(problem),
      psi_(with_floor_on_nu(problem, psi, tolerance)),
      target_(problem, psi_),
      marginals_(filled(problem.backend(), psi_.size(), 0)) {}

void HeldOutTest::add(const PieceSteps& steps, const Cloud& batch) {
  const PieceSteps::PiecePlan plan = steps.plan_of(batch, psi_, target_.log_weights);
  const auto size = static_cast<double>(batch.count);
  marginals_ = combine({{1, marginals_}, {size, exponential(plan.log_marginal)}});
  scatter_ += size * size * divergence(plan.log_marginal, target_.log_weights);
  rows_.add(batch, plan.a);
  ++batches_;
}

/// If it all belongs on the point where nu is least.
double HeldOutTest::error_of_unseen_mass() const {
  Vec surprise = combine({{-1, target_.log_weights}});
  replace_non_finite(surprise, 0);
  const double mass = kUnseenDraws / points();
  return mass * std::max(1.0, std::log(mass) + largest(surprise));
}

/// The certificate of the batches' mean marginal, with room for its own sampling error.
Fit HeldOutTest::result() const {
  const Vec marginal = combine({{1 / points(), marginals_}});
  const double gain = std::max(1.0, problem_.epsilon / problem_.eta);
  const double residual = divergence(logarithm(marginal), target_.log_weights);
  const double error =
      gain * gain * (residual + scatter_ / (points() * points())) + error_of_unseen_mass();
  return {.point = {{}, psi_.clone()},
          .objective = rows_.value() + target_.value(),
          .error = error,
          .gradient_norm = norm(combine({{1, marginal}, {-1, target_.weights}})),
          .objective_error = problem_.eta * error + rows_.error()};
}

}  // namespace sower
