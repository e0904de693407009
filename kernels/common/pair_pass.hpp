#pragma once

// A pass over all pairs: what is asked, and the stages that every fast back end shares.

#include "kernels/common/costs.hpp"

namespace sower::kernels {

enum class Arithmetic : std::uint8_t { f32, f64, tf32 };

/// Masses far below the least normal number are not kept apart from 0.
template <class Real>
inline constexpr double kColumnMassFloor = sizeof(Real) == 4 ? 0x1p-118 : 0x1p-898;

/// values + epsilon * log_weights + *shift, summed as it is read. That saves a launch, and lets the
/// shift stay on the device. -infinity, in the values or the log-weights, leaves a column out.
struct ColumnPotential {
  const double* values = nullptr;
  const double* log_weights = nullptr;  ///< optional
  double epsilon = 0;
  const double* shift = nullptr;  ///< optional

  SOWER_HD double operator[](Index j) const {
    const double value = shift != nullptr ? values[j] + *shift : values[j];
    if (log_weights == nullptr) return value;
    return log_weights[j] == -kInfinity ? -kInfinity : value + epsilon * log_weights[j];
  }

  /// Of the columns from `first` on.
  [[nodiscard]] ColumnPotential from(Index first) const {
    return {values + first, log_weights != nullptr ? log_weights + first : nullptr, epsilon, shift};
  }
};

/// out = scale * potential
struct StorePotential {
  ColumnPotential potential;
  double scale;
  double* out;
  SOWER_HD void operator()(Index j) const { out[j] = scale * potential[j]; }
};

/// The softmin back onto a column whose mass in the plan is known.
struct SoftminFromMass {
  ColumnPotential potential;
  const double* masses;
  double epsilon;
  double* out;
  SOWER_HD void operator()(Index j) const { out[j] = potential[j] - epsilon * std::log(masses[j]); }
};

/// With p_ij proportional to exp((potential_j - C_ij) / epsilon) and summing to 1 over j.
struct PairPass {
  CostView cost{};
  Side rows{};
  Side columns{};
  ColumnPotential potential{};
  double epsilon = 1;
  Arithmetic arithmetic = Arithmetic::f64;
  /// For `squared`: expand |x - y|^2 into a matrix product, which is faster but cancels.
  bool as_product = false;
  /// If positive, a pair may be left out where p_ij is provably below exp(-skip_below). Worth
  /// asking for only when rows that are near in order are near in space.
  double skip_below = 0;
  /// With skip_below: where the number of pairs evaluated is stored, on the device.
  unsigned long long* pairs_kept = nullptr;

  /// softmin_i = -epsilon log sum_j exp((potential_j - C_ij) / epsilon); +infinity for a row with
  /// no allowed pair.
  double* softmin = nullptr;

  /// Optional: `width` finite values a column, row-major. Then, for each row,
  /// means[i * width + k] = sum_j p_ij values[j * width + k] and entropy_i = -sum_j p_ij log p_ij.
  const double* values = nullptr;
  int width = 0;
  double* means = nullptr;
  double* entropy = nullptr;

  /// Optional, where Backend::can_sum_columns: weights that sum to 1 or less. Then
  /// column_masses_j gains sum_i row_weights_i p_ij, which may be off by kColumnMassFloor.
  const double* row_weights = nullptr;
  double* column_masses = nullptr;
  /// If positive, row i's weight is first multiplied by exp(-row_tilt * softmin_i - kTiltRoom). The
  /// masses are right only if these weights too sum to 1 or less.
  double row_tilt = 0;
  static constexpr double kTiltRoom = 3;

  /// Once its softmin is known.
  [[nodiscard]] double row_weight(Index i) const {
    if (row_tilt == 0 || row_weights[i] == 0) return row_weights[i];
    return lesser(1.0, row_weights[i] * std::exp(-row_tilt * softmin[i] - kTiltRoom));
  }

  [[nodiscard]] PairPass for_rows(Index first, Index count) const {
    PairPass part = *this;
    part.rows = rows.slice(first, count, cost.dimension);
    part.softmin += first;
    if (row_weights != nullptr) part.row_weights += first;
    if (width > 0) {
      part.means += first * width;
      part.entropy += first;
    }
    return part;
  }

  [[nodiscard]] SOWER_HD bool uses_product() const {
    return as_product && cost.kind == CostKind::squared;
  }

  /// The kernels work in base 2: a pair's exponent is bits() * (potential - cost).
  [[nodiscard]] SOWER_HD double bits() const { return kLog2E / epsilon; }

  [[nodiscard]] SOWER_HD CostScaling scaling() const {
    return split_factor(cost.kind, uses_product() ? 2 * bits() : bits());
  }

  /// The part of a pair's exponent that depends on the column alone.
  [[nodiscard]] SOWER_HD double column_bias(Index j) const {
    const double norm =
        uses_product() ? squared_norm(columns.points + j * cost.dimension, cost.dimension) : 0;
    return bits() * (potential[j] - norm);
  }

  /// What the product form leaves out of each cost in a row.
  [[nodiscard]] SOWER_HD double row_norm(Index i) const {
    return uses_product() ? squared_norm(rows.points + i * cost.dimension, cost.dimension) : 0;
  }

  /// Between a pair's potential - cost and its exponent in a tile.
  [[nodiscard]] SOWER_HD double exponent_of(Index i, double score) const {
    return bits() * (score + row_norm(i));
  }
  [[nodiscard]] SOWER_HD double score_of(Index i, double exponent) const {
    return exponent / bits() - row_norm(i);
  }
};

/// One pass along the middle axis of an outer x length x inner array: with `in` and `out` in
/// units of epsilon, out[o, i, n] = log sum_j exp(in[o, j, n] - (to_i - from_j)^2 / epsilon).
struct AxisPass {
  Index outer = 1;
  Index inner = 1;
  const double* from = nullptr;
  Index from_count = 0;
  const double* to = nullptr;
  Index to_count = 0;
  double epsilon = 1;
  Arithmetic arithmetic = Arithmetic::f64;
  const double* in = nullptr;
  double* out = nullptr;
  /// What `out` is multiplied by, which saves the last axis a launch.
  double out_scale = 1;

  [[nodiscard]] SOWER_HD Index lines() const { return outer * inner; }

  /// Of element `position` on line `line`, in an array whose lines have `length` elements.
  [[nodiscard]] SOWER_HD Index offset(Index line, Index position, Index length) const {
    return (line / inner * length + position) * inner + line % inner;
  }
};

/// The CPU takes an axis pass as matrix products in doubles, if their factors are this few, and if
/// runs of outputs keep the factors' logarithms within this. Twice that, and a sum's precision,
/// then fit a double's range.
inline constexpr Index kMostAxisFactors = Index{1} << 22;
inline constexpr double kWidestAxisFactor = 320;

/// Where a running maximum starts: finite, so that subtracting it from -infinity is defined.
template <class Real>
inline constexpr Real kNoExponent =
    sizeof(Real) == 4 ? -FLT_MAX / 4 : static_cast<Real>(-DBL_MAX / 4);

/// Scaled points as records of `stride` numbers, zero-filled. Called for each record.
template <class Real>
struct PackPoints {
  Side side;
  int dimension;
  double scale;
  int stride;
  Real* records;

  SOWER_HD void operator()(Index i) const {
    const int filled = i < side.count ? dimension : 0;
    for (int k = 0; k < stride; ++k) {
      records[i * stride + k] =
          k < filled ? static_cast<Real>(scale * side.points[i * dimension + k]) : Real{0};
    }
  }
};

/// PackPoints with the column's bias last in its record. Padding columns have no mass.
template <class Real>
struct PackColumns {
  PairPass pass;
  PackPoints<Real> points;

  SOWER_HD void operator()(Index j) const {
    points(j);
    points.records[(j + 1) * points.stride - 1] =
        static_cast<Real>(j < pass.columns.count ? pass.column_bias(j) : -kInfinity);
  }
};

/// Each row's sums over each slice of the columns, relative to an exponent near the largest.
struct Partials {
  static constexpr int kReference = 0;
  static constexpr int kMass = 1;
  static constexpr int kExponents = 2;  ///< sum of 2^t t, with t relative to the reference
  static constexpr int kValues = 3;

  double* data = nullptr;
  Index rows = 0;
  int slices = 1;
  int fields = 2;

  SOWER_HD static int fields_for(int width) { return width > 0 ? kValues + width : 2; }

  [[nodiscard]] SOWER_HD Index size() const { return rows * slices * fields; }

  [[nodiscard]] SOWER_HD double& at(Index slice, int field, Index row) const {
    return data[(slice * fields + field) * rows + row];
  }
};

struct MergeSlices {
  PairPass pass;
  Partials partials;

  SOWER_HD void operator()(Index row) const {
    double reference = partials.at(0, Partials::kReference, row);
    for (int slice = 1; slice < partials.slices; ++slice) {
      reference = greater(reference, partials.at(slice, Partials::kReference, row));
    }
    const double mass = total(Partials::kMass, row, reference);
    const double log_mass = std::log2(mass);
    pass.softmin[row] = -pass.score_of(row, reference + log_mass);
    if (pass.width == 0) return;
    const bool reached = mass > 0;
    pass.entropy[row] =
        reached ? kLn2 * (log_mass - total(Partials::kExponents, row, reference) / mass) : 0;
    for (int k = 0; k < pass.width; ++k) {
      pass.means[row * pass.width + k] =
          reached ? total(Partials::kValues + k, row, reference) / mass : 0;
    }
  }

  [[nodiscard]] SOWER_HD double total(int field, Index row, double reference) const {
    if (partials.slices == 1) return partials.at(0, field, row);
    double sum = 0;
    for (int slice = 0; slice < partials.slices; ++slice) {
      const double drop = partials.at(slice, Partials::kReference, row) - reference;
      double part = partials.at(slice, field, row);
      if (field == Partials::kExponents) part += drop * partials.at(slice, Partials::kMass, row);
      if (drop > -1000) sum += std::exp2(drop) * part;
    }
    return sum;
  }
};

}  // namespace sower::kernels
