#pragma once

// What barycenters, mixtures and deconvolution need beyond the estimator.

#include "kernels/common/log_sum.hpp"
#include "kernels/common/pair_pass.hpp"

#include <sower/detail/cost_functor.hpp>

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

/// Answers a request with sum_k (x_ik - y_jk)^2 / (2 sigma_ik^2). Called for each pair.
struct GaussianCosts {
  detail::CostRequest request;
  /// 1 / (2 sigma^2), as one value a row or one a coordinate of each row.
  const double* precisions;
  bool by_coordinate;

  SOWER_HD void operator()(Index entry) const {
    store(entry % request.row_count, entry / request.row_count);
  }

  SOWER_HD void store(Index r, Index c) const {
    const Index i = request.rows[r];
    const Index j = request.columns[request.paired ? r : c];
    const int dimension = request.dimension;
    double cost = 0;
    for (int k = 0; k < dimension; ++k) {
      cost += precisions[by_coordinate ? i * dimension + k : i] *
              coordinate_term<CostKind::squared>(request.source_points[i * dimension + k],
                                                 request.support_points[j * dimension + k]);
    }
    request.costs[r * request.row_stride + c * request.column_stride] = cost;
  }
};

}  // namespace sower::kernels
