#pragma once

// Samples of a cloud, and what passes over them say about a pair of potentials.

#include "kernels/common/costs.hpp"
#include "kernels/common/sampling.hpp"

namespace sower::kernels {

/// What a cloud derives from its points and weights. Without geometry, only the log-weights.
struct DescribePoints {
  /// Of the squared norms.
  struct Totals {
    double weighted_squares = 0;
    double largest = 0;

    SOWER_HD static Totals join(Totals x, Totals y) {
      return {x.weighted_squares + y.weighted_squares, greater(x.largest, y.largest)};
    }
  };

  const double* weights;
  const double* points;
  int dimension;
  double* log_weights;
  double* squared_norms;
  Totals* extent;

  SOWER_HD void add(Totals& totals, Index i) const {
    log_weights[i] = std::log(weights[i]);
    if (dimension == 0) return;
    const double norm = squared_norms[i] = squared_norm(points + i * dimension, dimension);
    totals = Totals::join(totals, {weights[i] > 0 ? weights[i] * norm * norm : 0, norm});
  }

  SOWER_HD void finish(const Totals& totals) const { *extent = totals; }
};

/// Copies what a cloud holds of point i into place k of another. It has points or ids.
struct PointCopier {
  const double* points;
  const double* squared_norms;
  const Id* ids;
  double* new_points;
  double* new_squared_norms;
  Id* new_ids;
  double* new_log_weights;

  SOWER_HD void copy(Index i, Index k, int dimension, double weight) const {
    for (int c = 0; c < dimension; ++c) new_points[k * dimension + c] = points[i * dimension + c];
    if (dimension > 0) new_squared_norms[k] = squared_norms[i];
    if (ids != nullptr) new_ids[k] = ids[i];
    new_log_weights[k] = std::log(weight);
  }
};

struct SelectPoints {
  PointCopier copier;
  int dimension;
  const Id* picks;
  const double* weights;

  SOWER_HD void operator()(Index k) const { copier.copy(picks[k], k, dimension, weights[k]); }
};

/// Draws and selects at once. A draw without a running sum takes every point.
struct SamplePoints {
  PointCopier copier;
  int dimension;
  DrawStratified draw;
  LawView law;
  double* shares;
  double* odds;

  SOWER_HD void operator()(Index k) const {
    const bool whole = draw.cumulative == nullptr;
    const Id i = draw.picks[k] = whole ? static_cast<Id>(k) : draw.pick(k);
    odds[k] = law[i];
    shares[k] = whole ? odds[k] : 1 / static_cast<double>(draw.strata);
    copier.copy(i, k, dimension, shares[k]);
  }
};

/// Where each group starts among picks that are listed group by group.
struct FindGroupStarts {
  const Id* picks;
  Index count;
  /// On entry, where it starts among the points.
  Index* starts;

  SOWER_HD void operator()(Index group) const {
    Index low = 0;
    for (Index high = count; low < high;) {
      const Index middle = (low + high) / 2;
      if (picks[middle] < starts[group]) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    starts[group] = low;
  }
};

struct ProbedPoint {
  /// Of the mass that the point stands for.
  double log_weight;
  double mass;
  /// The log of the plan's sum at the point, over its mass.
  double residual;
};

struct CompareProbes {
  /// A residual beyond this says "hopeless" as well as any larger one, and keeps every sum finite.
  static constexpr double kLargestResidual = 1e6;

  /// One for each pick.
  const Id* picks;
  const double* shares;
  const double* odds;
  const double* update;
  /// One for each point.
  const double* log_masses;
  const double* potential;
  double epsilon;
  ProbedPoint* out;

  SOWER_HD void operator()(Index k) const {
    const double log_mass = log_masses[picks[k]];
    const double residual = (potential[picks[k]] - update[k]) / epsilon;
    const bool counts = is_finite(log_mass) && odds[k] > 0;
    out[k] = {
        counts ? log_mass + std::log(shares[k] / odds[k]) : -kInfinity, std::exp(log_mass),
        residual < kLargestResidual ? greater(residual, -kLargestResidual) : kLargestResidual};
  }
};

}  // namespace sower::kernels
