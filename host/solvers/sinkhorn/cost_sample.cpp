#include "host/solvers/sinkhorn/cost_sample.hpp"

#include "host/problem/cost_table.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A row keeps some tens of pairs, so this many rows count them to about a tenth.
constexpr Index kSampledCostRows = 12;
/// A row's best is missed among fewer columns, which makes it seem to have more partners.
constexpr Index kMostSampledColumns = Index{1} << 18;

Buffer<Id> spaced_picks(const Cloud& cloud, Index most) {
  return Buffer<Id>::from_host(cloud.weights.backend(),
                               evenly_spaced(cloud.count, std::min(cloud.count, most)));
}

}  // namespace

Index CostSample::pairs_for(const Problem& problem) {
  return kSampledCostRows * std::min(problem.support.count, kMostSampledColumns);
}

CostSample::CostSample(const Problem& problem)
    : rows_(spaced_picks(problem.source, kSampledCostRows)),
      columns_(spaced_picks(problem.support, kMostSampledColumns)) {
  Backend& backend = problem.backend();
  const Cloud rows = select_points(problem.source, rows_, filled(backend, rows_.size(), 0));
  const bool is_whole = columns_.size() == problem.support.count;
  const Cloud part =
      is_whole ? Cloud()
               : select_points(problem.support, columns_, filled(backend, columns_.size(), 0));
  costs_ =
      tabulate_costs(backend, problem.cost, rows.side(), (is_whole ? problem.support : part).side())
          .to_host();
}

double CostSample::share_near_best(const Vec& potential, double depth) const {
  const std::vector<double> own = gather(potential, columns_).to_host();
  Index near = 0;
  for (std::size_t first = 0; first < costs_.size(); first += own.size()) {
    double best = kInfinity;
    for (std::size_t j = 0; j < own.size(); ++j) best = std::min(best, costs_[first + j] - own[j]);
    for (std::size_t j = 0; j < own.size(); ++j)
      near += costs_[first + j] - own[j] <= best + depth ? 1 : 0;
  }
  return static_cast<double>(near) / static_cast<double>(costs_.size());
}

std::vector<double> CostSample::excesses(const Levels& levels) const {
  const std::vector<double> columns = gather(levels.support, columns_).to_host();
  std::vector<double> excess = costs_;
  auto next = excess.begin();
  for (const double row : gather(levels.source, rows_).to_host()) {
    for (const double column : columns) *next++ -= row + column;
  }
  return excess;
}

}  // namespace sower
