#pragma once

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// One exact row update and one exact column update from a start, with all that they prove.
struct Sweep {
  /// The start, less a constant.
  Vec start;
  DualPoint point;
  /// With a mixing, eta is scaled along with epsilon.
  double eta = 0;
  /// The mean of the start's nu and the plan's second marginal: where the residual matters.
  Vec relevance;
  /// KL(plan's marginal | nu), as computed.
  double residual = kInfinity;
  /// What rounding and skipping can add to the root of the residual.
  double allowance = kInfinity;
  /// A proven bound on the error of point.psi. With a mixing it is of first order only, and is a
  /// proof only if the cost has geometry.
  double error = kInfinity;
  /// A proven bound on the error of the start itself; infinite unless eta > epsilon and there
  /// is no mixing.
  double start_error = kInfinity;
  /// H(a)
  double objective = 0;
  /// A function of the start that a plain step never lowers, and the rounding in it.
  double merit = 0;
  double merit_noise = 0;
  double gradient_norm = 0;

  [[nodiscard]] bool is_finite() const { return std::isfinite(error + objective + merit); }
};

/// Throws StrandedPoint where forbidden pairs leave no plan.
Sweep sweep_from(const Problem& problem, const Vec& start, const PassSettings& settings,
                 Monitor& monitor);

}  // namespace sower
