// At eta = 0, psi is 0 wherever nu has mass and cannot tell what that mass is. So the potential
// that is kept is b = epsilon log(nu / beta).

#include "host/marginals/marginal.hpp"

#include <algorithm>

namespace sower {
namespace {

class FreeMarginal final : public Marginal {
 public:
  [[nodiscard]] Response respond(const Problem& problem, const Iterate& b, double epsilon,
                                 double* values) const override {
    return {Softmax::of(b, problem.support.log_weights, 1 / problem.epsilon, epsilon, values)};
  }

  [[nodiscard]] Vec plan_potential(const Problem& problem, const Vec& log_nu,
                                   const Vec& /*b*/) const override {
    return combine({{problem.epsilon, log_nu}});
  }

  [[nodiscard]] Vec b_from_psi(const Problem& /*problem*/, const Vec& b) const override {
    return b.clone();
  }

  [[nodiscard]] Vec psi_from_b(const Problem& /*problem*/, const Vec& b) const override {
    return b.clone();
  }

  [[nodiscard]] Vec prior_derivative(const Problem& problem, const Vec& b) const override {
    return filled(problem.backend(), b.size(), 0);
  }

  [[nodiscard]] ErrorKind error_kind() const override { return ErrorKind::objective_gap; }

  /// The gap is of first order in a softmin's error.
  [[nodiscard]] double slack_for(const Problem& /*problem*/, double tolerance) const override {
    constexpr double kShare = 0.01;
    return kShare * std::min(tolerance, kLoosestTolerance);
  }
};

}  // namespace

std::shared_ptr<const Marginal> free_marginal() { return std::make_shared<FreeMarginal>(); }

}  // namespace sower
