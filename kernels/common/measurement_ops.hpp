#pragma once

// sgd's measurements: how its potentials have moved, and its probes against sampled partners.

#include "kernels/common/vector_ops.hpp"

namespace sower::kernels {

/// How far each potential is from an earlier one. A move that is not finite counts as none.
struct MovesView {
  const double* masses;
  const double* potential;
  const double* earlier;

  SOWER_HD double operator[](Index i) const {
    const double move = potential[i] - earlier[i];
    return is_finite(move) ? move : 0;
  }
};

struct MeanMove : Summed {
  MovesView moves;
  SOWER_HD double operator()(Index i, int /*k*/) const {
    return moves.masses[i] > 0 ? moves.masses[i] * moves[i] : 0;
  }
};

/// Sums over the points, with m the mass and d the move less its mean.
struct MoveSums {
  /// Of m d^2, of (m d)^2 and of m^2.
  double variance = 0;
  double squared_products = 0;
  double squared_masses = 0;
  /// Of m times the excess of |d| / epsilon over 1.
  double excess = 0;

  SOWER_HD static MoveSums join(const MoveSums& x, const MoveSums& y) {
    return {x.variance + y.variance, x.squared_products + y.squared_products,
            x.squared_masses + y.squared_masses, x.excess + y.excess};
  }
};

struct SumMoves {
  using Totals = MoveSums;

  MovesView moves;
  const double* mean;
  double epsilon;
  MoveSums* sums;

  SOWER_HD void add(MoveSums& totals, Index i) const {
    const double m = moves.masses[i];
    if (!(m > 0)) return;
    const double d = moves[i] - *mean;
    totals = MoveSums::join(
        totals, {m * d * d, m * d * m * d, m * m, m * greater(std::fabs(d) / epsilon - 1, 0.0)});
  }

  SOWER_HD void finish(const MoveSums& totals) const { *sums = totals; }
};

/// Each point's expected share in the squared norm of the gradient: as m^2 (d^2 + the variance).
struct ExpectedGradient {
  /// Below this nothing has moved, and the products could underflow. The masses alone then decide.
  static constexpr double kLeastVariance = 1e-200;

  MovesView moves;
  const double* mean;
  const MoveSums* sums;
  double* out;

  SOWER_HD void operator()(Index i) const {
    const double m = moves.masses[i];
    const double d = moves[i] - *mean;
    const double usual = sums->variance > kLeastVariance ? sums->variance : 1;
    const double total = sums->squared_products + usual * sums->squared_masses;
    out[i] = m > 0 ? m * m * (d * d + usual) / total : 0;
  }
};

/// A sample of one side, with that side's masses and potential.
struct SampleView {
  /// One for each pick.
  const Id* picks;
  const double* log_shares;
  const double* odds;
  /// One for each point.
  const double* log_masses;
  const double* potential;

  /// Of the pick's mass, times that power of the number of points that it stands for.
  [[nodiscard]] SOWER_HD double log_scale(Index k, double power) const {
    const double log_mass = log_masses[picks[k]];
    const bool counts = is_finite(log_mass) && odds[k] > 0;
    return counts ? log_mass + power * (log_shares[k] - std::log(odds[k])) : -kInfinity;
  }
};

/// What a MeasuredSide needs of each pick.
struct ScaleProbes {
  SampleView sample;
  double* log_scales;
  double* potential;

  SOWER_HD void operator()(Index k) const {
    log_scales[k] = sample.log_scale(k, 0.5);
    potential[k] = sample.potential[sample.picks[k]];
  }
};

/// The potential with which a pass over the sample stands for one over the whole side.
struct WeighPartners {
  SampleView sample;
  double epsilon;
  double* out;

  SOWER_HD void operator()(Index k) const {
    const double log_mass = sample.log_scale(k, 1);
    out[k] =
        is_finite(log_mass) ? epsilon * log_mass + sample.potential[sample.picks[k]] : log_mass;
  }
};

/// The softmin over two batches of one size, from the softmin over each.
struct JoinBatches {
  const double* first;
  const double* second;
  double epsilon;
  double* out;

  SOWER_HD void operator()(Index k) const {
    out[k] = epsilon * (kLn2 - log_of_sum(-first[k] / epsilon, -second[k] / epsilon));
  }
};

}  // namespace sower::kernels
