// Unbalanced transport's support has the estimator's formulas, with eta = epsilon + its penalty.
// Its answer is the plan, though, and no prior damps the error in that.

#include "host/marginals/marginal.hpp"

namespace sower {
namespace {

class RelaxedMarginal final : public Marginal {
 public:
  [[nodiscard]] ErrorKind error_kind() const override { return ErrorKind::marginal_kl; }
};

}  // namespace

std::shared_ptr<const Marginal> relaxed_marginal() { return std::make_shared<RelaxedMarginal>(); }

}  // namespace sower
