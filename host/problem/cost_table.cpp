#include "host/problem/cost_table.hpp"

#include "host/core/text.hpp"
#include "kernels/functor_requests.hpp"

namespace sower {

void tabulate_costs_into(Backend& backend, const kernels::CostView& cost, const kernels::Side& rows,
                         const kernels::Side& columns, double* costs) {
  if (cost.kind == kernels::CostKind::functor) {
    backend.evaluate_functor(*cost.functor,
                             kernels::request_tile(cost, rows, columns.count, columns, 1, costs));
    check_functor(backend, cost);
  } else {
    backend.for_each(rows.count * columns.count,
                     kernels::TabulateCosts{cost, rows, columns, costs});
  }
}

Vec tabulate_costs(Backend& backend, const kernels::CostView& cost, const kernels::Side& rows,
                   const kernels::Side& columns) {
  Vec costs(backend, rows.count * columns.count);
  tabulate_costs_into(backend, cost, rows, columns, costs.data());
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
