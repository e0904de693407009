#include "host/softmin/stored_costs.hpp"

#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

constexpr Index kCallsBetweenPolls = Index{1} << 18;

Cloud numbered(const Cloud& cloud) {
  Cloud copy =
      make_cloud(cloud.weights.clone(), {}, 0, enumerated(cloud.weights.backend(), cloud.count));
  copy.log_weights = cloud.log_weights.clone();
  return copy;
}

}  // namespace

/// The matrix outlasts the larger epsilons, so it is the problem's own that counts.
bool stores_products(const Problem& problem, const PassSettings& settings) {
  return uses_product(problem.cost, {problem.epsilon, Arithmetic::f64, settings.slack},
                      squared_radius_of(problem));
}

double StoredCosts::bytes_for(const Problem& problem) {
  return sizeof(double) * static_cast<double>(problem.source.count * problem.support.count);
}

/// In pairs of a dense pass in floats. Measured on a CPU, where a sweep reads an entry once and
/// takes its exponential in doubles. A GPU reads it twice, at an estimated 3 TB a second.
double StoredCosts::seconds_to_read(const kernels::Capabilities& device) {
  constexpr double kWorkOnCpu = 7;
  constexpr double kWorkOnGpu = 16;
  return (device.gpu ? kWorkOnGpu : kWorkOnCpu) / device.pairs_per_second;
}

StoredCosts::StoredCosts(const OperatorContext& context)
    : as_product_(stores_products(context.problem, context.settings)) {
  const Problem& problem = context.problem;
  Backend& backend = problem.backend();
  const Index rows = problem.source.count;
  const Index columns = problem.support.count;
  const bool is_called = problem.cost.kind == CostKind::functor;
  costs_ = Vec(backend, rows * columns);
  const Vec zeros = filled(backend, rows, 0);
  const Index piece = is_called ? kernels::divide_up(kCallsBetweenPolls, columns)
                                : rows_between_polls(problem, Arithmetic::f64, columns);
  for (Index first = 0; first < rows; first += piece) {
    if (first > 0) backend.wait();
    context.monitor.poll();
    const kernels::Side part =
        problem.source.side().slice(first, std::min(piece, rows - first), problem.cost.dimension);
    double* entries = costs_.data() + first * columns;
    if (is_called) {
      tabulate_costs_into(backend, problem.cost, part, problem.support.side(), entries);
    } else {
      // A search stores column by column, so the source's points are its columns.
      backend.search_rows({.cost = problem.cost,
                           .rows = problem.support.side(),
                           .columns = part,
                           .potential = {zeros.data()},
                           .epsilon = problem.epsilon,
                           .as_product = as_product_},
                          kernels::StoreCosts{entries});
    }
    context.monitor.count_pairs(part.count * columns);
  }
  tabulated_ = {{.kind = CostKind::matrix, .matrix = {costs_.data()}, .matrix_columns = columns},
                numbered(problem.source),
                numbered(problem.support),
                problem.epsilon};
  tabulated_.source_eta = problem.source_eta;
}

}  // namespace sower
