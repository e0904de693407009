#include "host/problem/cost_table.hpp"

#include "host/core/text.hpp"
#include "kernels/functor_requests.hpp"

namespace sower {

Vec tabulate_costs(Backend& backend, const kernels::CostView& cost, const kernels::Side& rows,
                   const kernels::Side& columns) {
  Vec costs(backend, rows.count * columns.count);
  if (cost.kind == kernels::CostKind::functor) {
    backend.evaluate_functor(
        *cost.functor, kernels::request_tile(cost, rows, columns.count, columns, 1, costs.data()));
    check_functor(backend, cost);
  } else {
    backend.for_each(costs.size(), kernels::TabulateCosts{cost, rows, columns, costs.data()});
  }
  return costs;
}

void check_functor(Backend& backend, const kernels::CostView& cost) {
  if (cost.kind != kernels::CostKind::functor) return;
  unsigned long long fault = 0;
  backend.copy(&fault, cost.functor_fault, sizeof fault, kernels::Direction::to_host);
  if (fault == 0) return;
  const auto row = static_cast<Index>((fault - 1) >> 32U);
  const auto column = static_cast<Index>((fault - 1) & 0xFFFFFFFFU);
  refuse(FieldName("cost")
             .at(row, column)
             .called(text("the custom cost of source point ", row, " and support point ", column)),
         " is NaN or -infinity; it must be a number, or +infinity");
}

}  // namespace sower
