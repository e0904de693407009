#pragma once

// An unbalanced plan is a mass times a probability. The solvers find the probability, whose problem
// does not depend on the mass, and the mass follows from its value. See docs/mathematics.md.

#include "kernels/common/vector_ops.hpp"

namespace sower {

/// The KL penalties on the plan's two marginals. An infinite one holds its side fixed.
struct Relaxation {
  double source = kernels::kInfinity;
  double support = kernels::kInfinity;

  [[nodiscard]] bool any() const { return std::isfinite(source) || std::isfinite(support); }
};

/// Each call takes the objective of the normalised problem.
class Unbalance {
 public:
  struct Side {
    double penalty;
    /// Of the weights as given.
    double log_total;
  };

  Unbalance(double epsilon, Side source, Side support)
      : epsilon_(epsilon), source_(source), support_(support) {}

  [[nodiscard]] const Side& source() const { return source_; }
  [[nodiscard]] const Side& support() const { return support_; }
  /// The change of value that changes the mass by a factor of e. Infinite if a side is fixed.
  [[nodiscard]] double mass_scale() const { return epsilon_ + source_.penalty + support_.penalty; }

  /// The logs of the plan's mass over each side's total.
  [[nodiscard]] double log_source_ratio(double value) const;
  [[nodiscard]] double log_support_ratio(double value) const;
  /// The same over the product of the totals.
  [[nodiscard]] double log_product_ratio(double value) const;

  [[nodiscard]] double mass(double value) const;
  [[nodiscard]] double objective(double value) const;
  /// From the value's own.
  [[nodiscard]] double objective_error(double value, double error) const;

  /// KL(plan | a x b) and KL(plan's second marginal | b), from those of the normalised plan.
  [[nodiscard]] double plan_kl(double value, double normalised) const;
  [[nodiscard]] double support_kl(double value, double normalised) const;

 private:
  [[nodiscard]] double log_ratio(const Side& own, const Side& other, double value) const;

  double epsilon_;
  Side source_;
  Side support_;
};

}  // namespace sower
