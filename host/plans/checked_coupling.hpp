#pragma once

// Whether a multiscale solve's cells may stand for the points, for the values at hand.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

#include <optional>

namespace sower {

using detail::ShortCuts;

/// For each use, the plan through the cells if it agrees with a sample of exact rows, and otherwise
/// the exact plan. The arguments are those of Coupling's own calls.
class CheckedCoupling {
 public:
  CheckedCoupling(const Solved& solved, Index input, ShortCuts short_cuts, bool with_source = true);

  /// Its places and masses are those of either plan.
  [[nodiscard]] const PlanSide& side(Onto onto) const {
    return (exact_ ? exact_ : by_cells_).value().side(onto);
  }

  Coupling& for_means(Onto onto, std::span<const double> values, int width);
  Coupling& for_source_means_at(const Cloud& rows, std::span<const double> values, int width);
  Coupling& for_gradients(Onto onto);

 private:
  /// The plan to use at these rows, unless that takes a check.
  Coupling* without_check(Onto onto, const Cloud& rows);
  Coupling& for_means_at(Onto onto, const Cloud& rows, std::span<const double> values, int width);

  /// Of the source's potential as the solve left it, against exact normalisers.
  struct Drift {
    /// The mean difference, which cancels in the plan, and the mean distance from it in epsilons.
    double offset;
    double spread;
  };
  [[nodiscard]] Drift source_drift() const;

  std::optional<Coupling> by_cells_;
  std::optional<Coupling> exact_;
};

}  // namespace sower
