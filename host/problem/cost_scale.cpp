#include "host/problem/cost_scale.hpp"

#include "host/problem/cost_table.hpp"

#include <algorithm>

namespace sower {

double cost_spread(const Problem& problem, Index points, double tail) {
  RandomSource random;  // not the caller's seed: a default must not change with it
  const Cloud rows = sample_points(problem.source, problem.source.weights, points, random).cloud;
  const Cloud columns =
      sample_points(problem.support, problem.support.weights, points, random).cloud;
  const std::vector<double> costs =
      tabulate_costs(problem.backend(), problem.cost, rows.side(), columns.side()).to_host();
  const std::vector<double> row_weights = rows.weights.to_host();
  const std::vector<double> column_weights = columns.weights.to_host();

  std::vector<std::pair<double, double>> weighted;
  double total = 0;
  for (Index entry = 0; entry < std::ssize(costs); ++entry) {
    const double weight =
        row_weights[entry / columns.count] * column_weights[entry % columns.count];
    if (weight == 0 || std::isinf(costs[entry])) continue;
    weighted.emplace_back(costs[entry], weight);
    total += weight;
  }
  if (weighted.empty()) return 0;
  std::ranges::sort(weighted);
  const auto quantile = [&](double level) {
    // The nudge keeps rounding from deciding a tie, which equal weights make common.
    double remaining = (level + 1e-9) * total;
    for (const auto& [cost, weight] : weighted) {
      remaining -= weight;
      if (remaining <= 0) return cost;
    }
    return weighted.back().first;
  };
  const double range = weighted.back().first - weighted.front().first;
  const double spread = quantile(1 - tail) - quantile(tail);
  return spread > 1e-9 * range ? spread : range;
}

double default_epsilon(const Problem& problem) {
  constexpr Index kPoints = 256;

  const double spread = cost_spread(problem, kPoints, 0.1);
  return spread > 0 ? kEpsilonShareOfSpread * spread : 1;
}

}  // namespace sower
