#include "host/problem/cost_range.hpp"

#include "host/problem/cost_table.hpp"

#include <algorithm>
#include <cmath>

namespace sower {

CostRange measure_costs(const Problem& problem, const std::function<void()>& poll) {
  // A run stays in a CPU's cache, or fills a GPU.
  const Index entries = Index{1} << (problem.backend().capabilities().gpu ? 24 : 16);
  const Cloud& source = problem.source;
  // A barycenter's layers are all the same points.
  const kernels::Side columns = problem.support.side().slice(0, problem.support.group_size(0), 0);
  const Index run = std::max<Index>(1, entries / columns.count);
  double least = kInfinity;
  double most = -kInfinity;
  bool forbids = false;
  for (Index first = 0; first < source.count; first += run) {
    poll();
    const kernels::Side rows = source.side().slice(first, std::min(run, source.count - first), 0);
    Vec costs = tabulate_costs(problem.backend(), problem.cost, rows, columns);
    least = std::min(least, -largest(combine({{-1, costs}})));
    double highest = largest(costs);
    if (std::isinf(highest)) {
      forbids = true;
      replace_non_finite(costs, -kInfinity);
      highest = largest(costs);
    }
    most = std::max(most, highest);
  }
  const Ranks& ranks = problem.ranks;
  most = ranks.max(most);
  least = -ranks.max(-least);
  return {std::max(0.0, most - least), ranks.any(forbids)};
}

}  // namespace sower
