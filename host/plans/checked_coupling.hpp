#pragma once

// Whether a multiscale solve's cells may stand for the points, for the values at hand.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

#include <functional>
#include <memory>

namespace sower {

using detail::ShortCuts;

/// For each use, the plan through the cells if it agrees with a sample of exact rows, or through
/// finer cells that do, and otherwise the exact plan. The arguments are those of Coupling's own
/// calls.
class CheckedCoupling {
 public:
  CheckedCoupling(const Solved& solved, Index input, ShortCuts short_cuts, bool with_source = true);

  /// Its places and masses are those of either plan.
  [[nodiscard]] const PlanSide& side(Onto onto) const {
    return (exact_ ? exact_ : by_cells_)->side(onto);
  }

  Coupling& for_means(Onto onto, std::span<const double> values, int width);
  Coupling& for_source_means_at(const Cloud& rows, std::span<const double> values, int width);
  Coupling& for_gradients(Onto onto);

 private:
  /// `passes()` checks the cells as they stand.
  Coupling& choose(Onto onto, const Cloud& rows, const std::function<bool()>& passes);
  [[nodiscard]] bool means_pass(Onto onto, const Cloud& rows, std::span<const double> values,
                                int width) const;
  [[nodiscard]] bool gradients_pass(Onto onto) const;

  /// Of the source's potential as the cells give it, against exact normalisers.
  struct Drift {
    /// The mean difference, which cancels in the plan, and the mean distance from it in epsilons.
    double offset;
    double spread;
  };
  [[nodiscard]] Drift source_drift() const;

  std::unique_ptr<Coupling> by_cells_;
  std::unique_ptr<Coupling> exact_;
};

}  // namespace sower
