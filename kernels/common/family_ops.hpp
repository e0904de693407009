#pragma once

// What barycenters and mixtures need beyond the estimator.

#include "kernels/common/log_sum.hpp"
#include "kernels/common/pair_pass.hpp"

namespace sower::kernels {

/// Row r holds the entries starts[r] to starts[r + 1]. None is 0.
struct SparseRows {
  const Index* starts;
  const Id* columns;
  const double* values;
};

/// Times a matrix of `width` columns; called for each value of `out`.
struct SparseProduct {
  SparseRows matrix;
  const double* in;
  int width;
  double* out;

  SOWER_HD void operator()(Index entry) const {
    const Index row = entry / width;
    const double* column = in + entry % width;
    double sum = 0;
    for (Index e = matrix.starts[row]; e < matrix.starts[row + 1]; ++e) {
      sum += matrix.values[e] * column[Index{matrix.columns[e]} * width];
    }
    out[entry] = sum;
  }
};

/// log(matrix exp(in)), for a matrix of positive entries.
struct SparseLogProduct {
  SparseRows matrix;
  const double* in;
  double* out;

  SOWER_HD void operator()(Index row) const {
    LogSum total;
    for (Index e = matrix.starts[row]; e < matrix.starts[row + 1]; ++e) {
      const double exponent = in[matrix.columns[e]];
      if (exponent != -kInfinity) total = LogSum::join(total, {exponent, matrix.values[e]});
    }
    out[row] = total.value();
  }
};

/// PairPass's softmin with each row meeting only the columns of its own group. One launch serves
/// any number of groups, which pays where they are too small to fill a GPU one by one.
struct SoftminWithinGroups : LoopsOverPoints {
  CostView cost;
  Side rows;
  Side columns;
  /// groups + 1 positions each.
  const std::uint64_t* row_starts;
  const std::uint64_t* column_starts;
  Index groups;
  ColumnPotential potential;
  double epsilon;
  double* softmin;

  SOWER_HD void operator()(Index i) const {
    const Index group = first_above(row_starts, groups, static_cast<std::uint64_t>(i)) - 1;
    const auto end = static_cast<Index>(column_starts[group + 1]);
    const double sharpness = 1 / epsilon;
    LogSum total;
    for (auto j = static_cast<Index>(column_starts[group]); j < end; ++j) {
      const double exponent = sharpness * (potential[j] - pair_cost(cost, rows, i, columns, j));
      if (exponent != -kInfinity) total = LogSum::join(total, {exponent, 1});
    }
    softmin[i] = -epsilon * total.value();
  }
};

}  // namespace sower::kernels
