#include "host/problem/cost_scale.hpp"

#include "host/core/quantiles.hpp"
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

bool has_distinct_quantiles(const Quantiles& quantiles, double tail) {
  // More values than rounding errors of a few units take.
  constexpr int kSteps = 16;
  double last = -kInfinity;
  for (int k = 0; k <= kSteps; ++k) {
    const double next = quantiles.at(tail + (1 - 2 * tail) * k / kSteps);
    if (next == last) return false;
    last = next;
  }
  return true;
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

  // An input whose theta is 0 must not stretch the range.
  constexpr double kLeastWeight = 1e-90;
  const double limit = tail == 0 ? problem.least_unused_cost : problem.least_marker;
  std::vector<WeightedValue> weighted(costs.size());
  auto next = weighted.begin();
  auto cost = costs.begin();
  for (const double row_weight : all_row_weights) {
    for (const double column_weight : column_weights) {
      *next = {*cost++, row_weight * column_weight};
      if (next->weight >= kLeastWeight && next->value < limit) ++next;
    }
  }
  weighted.erase(next, weighted.end());
  // Where nearly every pair is forbidden, it takes more points to see a few costs.
  constexpr Index kFewestCosts = 32;
  constexpr Index kMostPointsSeen = 2048;
  constexpr Index kGrowth = 4;
  if (!problem.cost.has_geometry() && std::ssize(weighted) < kFewestCosts &&
      points < std::min(kMostPointsSeen, std::max(problem.rows(), support.count))) {
    return cost_spread(problem, std::min(kGrowth * points, kMostPointsSeen), tail);
  }
  if (weighted.empty()) return 0;
  const Quantiles quantiles(std::move(weighted));
  const double range = quantiles.highest() - quantiles.lowest();
  if (tail == 0) return range;
  // Where nearly all the costs are equal, the few others set the scale.
  constexpr double kLeastShareOfRange = 1e-9;
  const double spread = quantiles.at(1 - tail) - quantiles.at(tail);
  if (spread > kLeastShareOfRange * range) return spread;
  // But a table's few others may be huge, beside costs that differ by more than rounding.
  return !problem.cost.has_geometry() && has_distinct_quantiles(quantiles, tail) ? spread : range;
}

double default_epsilon(const Problem& problem) {
  // Enough for the quantiles to a few percent.
  constexpr Index kPoints = 256;
  const double spread = cost_spread(problem, kPoints, kTailOfSpread);
  return spread > 0 ? kEpsilonShareOfSpread * spread : 1;
}

}  // namespace sower
