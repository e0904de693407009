#pragma once

// Semi-discrete transport's work on each column, from the mass that a batch has sent it.

#include "kernels/common/portable.hpp"

namespace sower::kernels {

struct StepColumns {
  /// A residual counts in full, which keeps the step unbiased, up to where noise seldom reaches.
  static constexpr double kLargestLinear = 3;
  /// Measured: going further only adds to the noise.
  static constexpr double kShareOfWay = 0.4;

  const double* log_marginal;
  const double* target;
  /// The change of a column's potential that changes its mass by a factor of e.
  const double* scales;
  /// A lighter column meets too few draws for a whole step.
  double least_mass;
  /// Of the new iterate in the mean.
  double share;
  double* psi;
  double* mean;

  SOWER_HD void operator()(Index j) const {
    double residual = (exp_or_zero(log_marginal[j]) - target[j]) / greater(target[j], least_mass);
    if (residual > kLargestLinear) residual = kLargestLinear + std::log(residual / kLargestLinear);
    psi[j] -= kShareOfWay * scales[j] * residual;
    mean[j] += share * (psi[j] - mean[j]);
  }
};

/// Lowers the scale of a column that shares its rows with others at this temperature.
struct LimitScales {
  /// Of a column's mass. A sample cannot be trusted to show less.
  static constexpr double kLeastShared = 0.15;

  /// Of the mean over the rows of the column's share, and of that share's square.
  const double* log_marginal;
  const double* log_squares;
  double temperature;
  double least_mass;
  double* scales;

  SOWER_HD void operator()(Index j) const {
    const double mass = exp_or_zero(log_marginal[j]);
    const double shared = (mass - exp_or_zero(log_squares[j])) / greater(mass, least_mass);
    if (shared >= kLeastShared) scales[j] = lesser(scales[j], temperature / shared);
  }
};

}  // namespace sower::kernels
