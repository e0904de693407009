#pragma once

#include "kernels/common/costs.hpp"

#include <sower/detail/cost_functor.hpp>

#include <utility>

namespace sower::kernels {

/// Asks for costs[k] = cost(source[k], support[k]).
inline detail::CostRequest request_pairs(const CostView& cost, const Id* source, const Id* support,
                                         Index count, double* costs) {
  return {.rows = source,
          .columns = support,
          .row_count = count,
          .paired = true,
          .source_points = cost.functor_source,
          .support_points = cost.functor_support,
          .dimension = cost.functor_dimension,
          .costs = costs,
          .fault = cost.functor_fault};
}

/// Asks for costs[r * row_stride + c * column_stride], whichever side the rows are.
inline detail::CostRequest request_tile(const CostView& cost, const Side& rows, Index row_stride,
                                        const Side& columns, Index column_stride, double* costs) {
  detail::CostRequest request = request_pairs(cost, rows.ids, columns.ids, rows.count, costs);
  request.paired = false;
  request.column_count = columns.count;
  request.row_stride = row_stride;
  request.column_stride = column_stride;
  if (cost.transposed) {
    std::swap(request.rows, request.columns);
    std::swap(request.row_count, request.column_count);
    std::swap(request.row_stride, request.column_stride);
  }
  return request;
}

/// One pair's cost, of any kind, in host memory.
inline double cost_on_host(const CostView& cost, const Side& rows, Index i, const Side& columns,
                           Index j) {
  if (cost.kind != CostKind::functor) return pair_cost(cost, rows, i, columns, j);
  double value = 0;
  cost.functor->evaluate_on_host(
      request_tile(cost, rows.slice(i, 1, 0), 1, columns.slice(j, 1, 0), 1, &value));
  return value;
}

}  // namespace sower::kernels
