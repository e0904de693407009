#include "host/problem/extent.hpp"

#include "host/problem/grids.hpp"

#include <algorithm>

namespace sower {

void agree_on_extent(Problem& problem) {
  const Ranks& ranks = problem.ranks;
  if (!ranks.several()) return;
  problem.whole.reset();
  const auto total = [](const Ranks& over, Index own) {
    return static_cast<Index>(over.sum(static_cast<double>(own)));
  };
  problem.whole = {total(ranks, problem.rows()), total(problem.support_ranks, problem.columns()),
                   total(problem.support_ranks, problem.groups()), total(ranks, problem.groups()),
                   total(ranks, pairs_per_pass(problem))};
  for (Cloud* cloud : {&problem.source, &problem.support}) {
    cloud->squared_radius = ranks.max(cloud->squared_radius);
    cloud->squared_reach = ranks.max(cloud->squared_reach);
  }
}

Index pairs_per_pass(const Problem& problem) {
  if (problem.whole) return problem.whole->pairs_per_pass;
  return are_grids(problem.source, problem.support)
             ? separable_pairs(problem.source, problem.support)
             : problem.pairs();
}

double squared_radius_of(const Problem& problem) {
  return problem.source.squared_radius + problem.support.squared_radius;
}

double cost_across(const kernels::CostView& cost, double squared_distance) {
  switch (cost.kind) {
    case CostKind::squared: return squared_distance;
    case CostKind::manhattan: return std::sqrt(cost.dimension * squared_distance);
    case CostKind::arc: return kernels::kEarthRadiusKm * std::sqrt(squared_distance);
    default: return std::sqrt(squared_distance);
  }
}

double largest_cost(const Problem& problem, double source_squared_reach) {
  if (!problem.cost.has_geometry()) {
    const std::optional<CostRange>& costs = problem.cost_range;
    return costs && !costs->forbids ? costs->width : kInfinity;
  }
  const double across = std::sqrt(std::max(problem.source.squared_reach, source_squared_reach)) +
                        std::sqrt(problem.support.squared_reach);
  // An arc is at most pi / 2 times its chord.
  return cost_across(problem.cost, across * across) *
         (problem.cost.kind == CostKind::arc ? kernels::kPi / 2 : 1);
}

}  // namespace sower
