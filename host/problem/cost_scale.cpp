#include "host/problem/cost_scale.hpp"

#include "host/problem/cost_table.hpp"

#include <algorithm>

namespace sower {

namespace {

/// This rank's part of a stratified sample of the whole source, which is the same for any number
/// of ranks. Its weights are shares of that whole.
std::pair<Cloud, std::vector<double>> sample_rows(const Problem& problem, Index points,
                                                  RandomSource& random) {
  const Cloud& source = problem.source;
  const Ranks& ranks = problem.ranks;
  if (!ranks.several() || problem.rows() <= points) {
    Cloud rows = sample_points(source, source.weights, points, random).cloud;
    std::vector<double> weights = combine({{ranks.share(), rows.weights}}).to_host();
    return {std::move(rows), std::move(weights)};
  }
  Backend& backend = problem.backend();
  const double before = ranks.sum_before(ranks.share());
  std::vector<Vec> law;
  law.push_back(filled(backend, 1, before));
  law.push_back(combine({{ranks.share(), source.weights}}));
  law.push_back(filled(backend, 1, std::max(0.0, 1 - before - ranks.share())));
  // The first is a stand-in without weight, since no draw need fall here.
  std::vector<Id> picks{0};
  for (const Id pick : draw_stratified(concatenate(std::move(law)), points, random).to_host()) {
    if (pick > 0 && pick <= source.count) picks.push_back(pick - 1);
  }
  std::vector<double> weights(picks.size(), 1 / static_cast<double>(points));
  weights[0] = 0;
  return {select_points(source, Buffer<Id>::from_host(backend, picks),
                        Vec::from_host(backend, weights)),
          weights};
}

}  // namespace

double cost_spread(const Problem& problem, Index points, double tail) {
  RandomSource random;  // not the caller's seed: a default must not change with it
  const auto [rows, row_weights] = sample_rows(problem, points, random);
  const bool layered = !problem.support.groups.empty();
  const Cloud layer = layered ? group_of(problem.support, 0) : Cloud();
  const Cloud& support = layered ? layer : problem.support;
  const Cloud columns = sample_points(support, support.weights, points, random).cloud;
  const std::vector<double> costs = problem.ranks.concatenate(
      tabulate_costs(problem.backend(), problem.cost, rows.side(), columns.side()).to_host());
  const std::vector<double> all_row_weights = problem.ranks.concatenate(row_weights);
  const std::vector<double> column_weights = columns.weights.to_host();

  std::vector<std::pair<double, double>> weighted;
  double total = 0;
  for (Index entry = 0; entry < std::ssize(costs); ++entry) {
    const double weight =
        all_row_weights[entry / columns.count] * column_weights[entry % columns.count];
    // An input whose theta is 0 must not stretch the range.
    if (weight < 1e-90 || std::isinf(costs[entry])) continue;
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
