#pragma once

// Many small problems in one call, each on its stored kernel.

#include "kernels/common/costs.hpp"

namespace sower::kernels {

/// The estimator or transport, with either side relaxed.
struct SmallProblem {
  CostKind kind = CostKind::squared;
  /// 0 for a matrix.
  int dimension = 0;
  int rows = 0;
  int columns = 0;
  /// Where its numbers start among the batch's: each side's log-weights, and then each side's
  /// points, or else the costs by rows.
  Index first_number = 0;
  Index first_psi = 0;
  double epsilon = 1;
  double eta = kInfinity;
  double source_eta = kInfinity;
  /// The KL of the plan's rows to aim at.
  double residual = 0;
  int most_steps = 0;
};

struct SmallOutcome {
  /// 0 if it has no psi to offer.
  int steps = 0;
  /// Of the kernel with a vector.
  int products = 0;
};

/// All of its pointers are on the device.
struct SmallBatch {
  /// Of a row or a vector in the workspace: whole SIMD vectors, and room for an odd stride.
  static constexpr Index kPadding = 32;
  static constexpr Index kVectors = 17;

  Index count = 0;
  const SmallProblem* problems = nullptr;
  const double* numbers = nullptr;
  /// The most that any member's matrix takes, and the longest side, both with their padding.
  Index matrix_size = 0;
  Index vector_size = 0;
  double* psi = nullptr;
  SmallOutcome* outcomes = nullptr;

  [[nodiscard]] SOWER_HD static Index padded(Index count) { return round_up(count + 1, kPadding); }
  /// For one problem at a time: the costs, the kernel and the vectors.
  [[nodiscard]] SOWER_HD Index workspace_size() const {
    return 2 * matrix_size + kVectors * vector_size;
  }
};

/// Row-major, with rows `stride` apart.
struct SmallMatrix {
  double* values;
  int rows;
  int columns;
  int stride;

  [[nodiscard]] SOWER_HD double* row(int i) const { return values + Index{i} * stride; }
};

}  // namespace sower::kernels
