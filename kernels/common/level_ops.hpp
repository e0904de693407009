#pragma once

// What multiscale does with a solved level: extend it, and look for the points that its cells
// cannot stand for. See host/solvers/multiscale/outliers.hpp.

#include "kernels/common/cell_ops.hpp"
#include "kernels/common/pair_pass.hpp"
#include "kernels/common/sweep_ops.hpp"

namespace sower::kernels {

/// Stores a and psi with epsilon times their log-weights, and sums their squares by weight. Called
/// up to the larger count.
struct WeighPotentials {
  struct Totals {
    double row_squares = 0;
    double column_squares = 0;

    SOWER_HD static Totals join(Totals x, Totals y) {
      return {x.row_squares + y.row_squares, x.column_squares + y.column_squares};
    }
  };

  Index rows;
  const double* row_log_weights;
  const double* a;
  Index columns;
  SoftmaxView nu;
  const double* psi;
  double epsilon;
  double* weighted_a;
  double* weighted_psi;
  Totals* sums;

  SOWER_HD double weigh(Mass mass, double value, double& weighted) const {
    weighted = mass.log == -kInfinity ? -kInfinity : epsilon * mass.log + value;
    return mass.value > 0 ? mass.value * value * value : 0;
  }

  SOWER_HD void add(Totals& totals, Index k) const {
    if (k < rows)
      totals.row_squares += weigh(Mass::from_log(row_log_weights[k]), a[k], weighted_a[k]);
    if (k < columns) totals.column_squares += weigh(nu[k], psi[k], weighted_psi[k]);
  }

  SOWER_HD void finish(const Totals& totals) const { *sums = totals; }
};

/// A side's points, with their extended potential and their cells.
struct ExtendedSide {
  Index count;
  const double* weights;
  const double* potential;
  const Id* cell_of;
  /// For each cell, how many of its points have mass.
  const double* members;

  /// The cut isolates outliers, so a cell is suspect in inverse proportion to its size. Its points
  /// share that equally.
  [[nodiscard]] SOWER_HD double suspicion(Index i) const {
    const double size = members[cell_of[i]];
    return weights[i] > 0 && size > 0 ? 1 / (size * size) : 0;
  }

  [[nodiscard]] SOWER_HD bool is_stranded(Index i) const {
    return weights[i] > 0 && !is_finite(potential[i]);
  }

  /// How far the potential is from its cell's; 0 where either is infinite.
  [[nodiscard]] SOWER_HD double deviation(Index i, const double* of_cells) const {
    const double gap = std::fabs(potential[i] - of_cells[cell_of[i]]);
    return is_finite(gap) ? gap : 0;
  }
};

struct ExtensionSums {
  /// Points with mass whose potential is not finite.
  double stranded = 0;
  /// Of the rows, by weight.
  double mean_deviation = 0;
  double row_suspicion = 0;
  double column_suspicion = 0;
  double row_pins = 0;

  SOWER_HD static ExtensionSums join(const ExtensionSums& x, const ExtensionSums& y) {
    return {x.stranded + y.stranded, x.mean_deviation + y.mean_deviation,
            x.row_suspicion + y.row_suspicion, x.column_suspicion + y.column_suspicion,
            x.row_pins + y.row_pins};
  }
};

/// Called up to the larger count.
struct SurveyExtension {
  using Totals = ExtensionSums;

  ExtendedSide rows;
  ExtendedSide columns;
  const double* coarse_a;
  const double* row_pins;
  ExtensionSums* sums;

  SOWER_HD void add(Totals& totals, Index k) const {
    if (k < rows.count) {
      totals.stranded += rows.is_stranded(k) ? 1 : 0;
      totals.mean_deviation += rows.weights[k] * rows.deviation(k, coarse_a);
      totals.row_suspicion += rows.suspicion(k);
      totals.row_pins += row_pins[k];
    }
    if (k < columns.count) {
      totals.stranded += columns.is_stranded(k) ? 1 : 0;
      totals.column_suspicion += columns.suspicion(k);
    }
  }

  SOWER_HD void finish(const Totals& totals) const { *sums = totals; }
};

/// A row is hidden in its cell if its deviation is unusual. Its harm is then its weight times its
/// deviation, and otherwise 0.
struct FindHiddenRows {
  /// Times the mean deviation.
  static constexpr double kUnusual = 8;

  struct Totals {
    double count = 0;
    double largest_harm = 0;

    SOWER_HD static Totals join(Totals x, Totals y) {
      return {x.count + y.count, greater(x.largest_harm, y.largest_harm)};
    }
  };

  ExtendedSide rows;
  const double* coarse_a;
  const ExtensionSums* sums;
  double epsilon;
  double* harms;
  Totals* found;

  SOWER_HD void add(Totals& totals, Index i) const {
    const double deviation = rows.deviation(i, coarse_a);
    const bool hidden = deviation > kUnusual * sums->mean_deviation + epsilon;
    const double harm = harms[i] = hidden ? rows.weights[i] * deviation : 0;
    if (harm > 0) totals = Totals::join(totals, {1, harm});
  }

  SOWER_HD void finish(const Totals& totals) const { *found = totals; }
};

struct Total {
  double sum = 0;
  SOWER_HD static Total join(Total x, Total y) { return {x.sum + y.sum}; }
};

/// Pins the rows whose harm is above the first threshold, and counts all the pins.
struct PinRows {
  using Totals = Total;

  const double* harms;
  const Thresholds* thresholds;  ///< null for any harm at all
  double* pins;
  double* count;

  SOWER_HD void add(Totals& totals, Index i) const {
    if (grade_of(harms[i]) > (thresholds != nullptr ? thresholds->grades[0] : 0)) pins[i] = 1;
    totals.sum += pins[i];
  }

  SOWER_HD void finish(const Totals& totals) const { *count = totals.sum; }
};

/// From the softmin of a few rows onto each column to the rows' worth of mass that it takes, in
/// place. It pins the columns that take much, and sums the shares.
struct PinColumns {
  using Totals = Total;
  /// Of one row.
  static constexpr double kLargeShare = 0.1;

  ColumnPotential potential;
  double* shares;
  double* pins;
  double* total;

  SOWER_HD void add(Totals& totals, Index j) const {
    const double value = potential[j];
    const double share = shares[j] =
        value == -kInfinity ? 0 : std::exp((value - shares[j]) / potential.epsilon);
    if (share > kLargeShare) pins[j] = 1;
    totals.sum += share;
  }

  SOWER_HD void finish(const Totals& totals) const { *total = totals.sum; }
};

/// A law: half by suspicion and half by `marks`, or all by suspicion if nothing is marked.
struct StoreSuspects {
  ExtendedSide side;
  const double* total_suspicion;
  const double* marks;
  const double* total_marks;
  double* law;

  SOWER_HD void operator()(Index i) const {
    const double share = side.suspicion(i) / *total_suspicion;
    law[i] = *total_marks > 0 ? (share + marks[i] / *total_marks) / 2 : share;
  }
};

}  // namespace sower::kernels
