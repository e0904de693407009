// Transport is the estimator at an infinite eta, so the estimator's formulas give nu = beta.

#include "host/marginals/marginal.hpp"

namespace sower {
namespace {

class FixedMarginal final : public Marginal {
 public:
  [[nodiscard]] double penalty(const Problem& /*problem*/, double /*epsilon*/,
                               double /*prior_kl*/) const override {
    return 0;
  }

  [[nodiscard]] Vec prior_derivative(const Problem& /*problem*/, const Vec& psi) const override {
    return psi.clone();
  }

  [[nodiscard]] ErrorKind error_kind() const override { return ErrorKind::marginal_kl; }
  [[nodiscard]] bool is_fixed() const override { return true; }
};

}  // namespace

std::shared_ptr<const Marginal> fixed_marginal() { return std::make_shared<FixedMarginal>(); }

}  // namespace sower
