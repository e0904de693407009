#pragma once

// Deconvolution's noise as a cost: minus the log-density of an observation under a component, less
// the least that any component could make it.

#include "kernels/common/portable.hpp"

namespace sower::kernels {

enum class NoiseKind : std::uint8_t { gaussian, correlated, counts, likelihoods, log_likelihoods };

/// 1 / (2 sigma^2) for a sigma of 0. It is finite, so that a difference of 0 costs 0 and not NaN.
inline constexpr double kExactSharpness = 1e230;
/// The log of a rate or a probability of 0, for the same reason.
inline constexpr double kLogOfZero = -1e200;
/// From here up, a cost stands for infinity.
inline constexpr double kImpossibleCost = 1e150;

/// Poisson and binomial costs are both a (A(best) - A(y)) + b (B(best) - B(y)), where `best` is
/// count / exposure. A and B are each the sum of two doubles, or large counts would cancel.
struct CountRow {
  enum : std::uint8_t { kSharpness, kFactorA, kFactorB, kHighA, kLowA, kHighB, kLowB, kWidth };
};

/// The derivatives are in the position: the root of a rate, or the arcsine of a probability's root.
/// There the noise is about Gaussian, and the same everywhere.
struct CountColumn {
  enum : std::uint8_t {
    kPosition,
    kHighA,
    kLowA,
    kHighB,
    kLowB,
    kSlopeA,
    kSlopeB,
    kBendA,
    kBendB,
    kWidth
  };
};

/// Where (k, l) is in a lower triangle that is stored row by row.
SOWER_HD constexpr int triangle_entry(int k, int l) { return k * (k + 1) / 2 + l; }
SOWER_HD constexpr int triangle_size(int dimension) { return triangle_entry(dimension, 0); }

/// The observations. Each has a centre, which is the position of its best component, and terms.
/// These start with a sharpness for each coordinate: the cost is at least the sum of sharpness
/// times squared distance from the centre.
///
///     gaussian      only those, for which the bound is the cost
///     correlated    then the triangles of W and of W^T W, for the cost |W (x - y)|^2
///     counts        CountRow
///     a matrix      no centre; 1 / the row's largest likelihood, or its largest log-likelihood
struct NoiseView {
  NoiseKind kind = NoiseKind::gaussian;
  int dimension = 0;
  const double* centres = nullptr;
  const double* terms = nullptr;
  /// Between two rows' terms: 0 if all have the same.
  Index stride = 0;
  RealArray matrix{};
  Index matrix_columns = 0;
  /// On the costs from log-likelihoods.
  double factor = 1;

  [[nodiscard]] SOWER_HD int term_count() const {
    switch (kind) {
      case NoiseKind::gaussian: return dimension;
      case NoiseKind::correlated: return dimension + 2 * triangle_size(dimension);
      case NoiseKind::counts: return CountRow::kWidth;
      default: return 1;
    }
  }
  /// A component is a record of this many numbers, which starts with its position.
  [[nodiscard]] SOWER_HD int record_width() const {
    return kind == NoiseKind::counts ? int{CountColumn::kWidth} : dimension;
  }

  /// Of row i under record j, or in the matrix's column j.
  [[nodiscard]] SOWER_HD double cost(Index i, const double* records, Index j) const {
    const double* t = terms + i * stride;
    if (kind == NoiseKind::likelihoods) return -std::log(t[0] * matrix[i * matrix_columns + j]);
    if (kind == NoiseKind::log_likelihoods) return factor * (t[0] - matrix[i * matrix_columns + j]);
    const double* x = centres + i * dimension;
    const double* y = records + j * record_width();
    if (kind == NoiseKind::counts) {
      return t[CountRow::kFactorA] * ((t[CountRow::kHighA] - y[CountColumn::kHighA]) +
                                      (t[CountRow::kLowA] - y[CountColumn::kLowA])) +
             t[CountRow::kFactorB] * ((t[CountRow::kHighB] - y[CountColumn::kHighB]) +
                                      (t[CountRow::kLowB] - y[CountColumn::kLowB]));
    }
    double total = 0;
    for (int k = 0; k < dimension; ++k) {
      if (kind == NoiseKind::gaussian) {
        total += t[k] * (x[k] - y[k]) * (x[k] - y[k]);
        continue;
      }
      double white = 0;
      for (int l = 0; l <= k; ++l) white += t[dimension + triangle_entry(k, l)] * (x[l] - y[l]);
      total += white * white;
    }
    return total;
  }

  /// The cost's second derivative in the position, for l <= k.
  [[nodiscard]] SOWER_HD double curvature(Index i, const double* y, int k, int l) const {
    const double* t = terms + i * stride;
    if (kind == NoiseKind::gaussian) return k == l ? 2 * t[k] : 0;
    if (kind == NoiseKind::correlated)
      return 2 * t[dimension + triangle_size(dimension) + triangle_entry(k, l)];
    return -t[CountRow::kFactorA] * y[CountColumn::kBendA] -
           t[CountRow::kFactorB] * y[CountColumn::kBendB];
  }

  /// The log-density's derivative in the position.
  [[nodiscard]] SOWER_HD double score(Index i, const double* y, int k) const {
    const double* t = terms + i * stride;
    const double* x = centres + i * dimension;
    if (kind == NoiseKind::gaussian) return 2 * t[k] * (x[k] - y[k]);
    if (kind == NoiseKind::counts) {
      return t[CountRow::kFactorA] * y[CountColumn::kSlopeA] +
             t[CountRow::kFactorB] * y[CountColumn::kSlopeB];
    }
    double total = 0;
    for (int l = 0; l < dimension; ++l)
      total += curvature(i, y, greater(k, l), lesser(k, l)) * (x[l] - y[l]);
    return total;
  }
};

}  // namespace sower::kernels
