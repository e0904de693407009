#include "host/intake/cost_survey.hpp"

#include "host/core/text.hpp"
#include "host/problem/cost_table.hpp"

#include <algorithm>
#include <limits>
#include <span>

namespace sower {
namespace {

/// A side of the sample. The default epsilon sees as many.
constexpr Index kSurveyedPoints = 256;
/// Of a block of rows: small enough for a cache, and large enough to hide a GPU's wait.
constexpr Index kEntriesOfBlock = Index{1} << 17;

template <class Real, class Visit>
void for_each_block_of(const Problem& problem, const Visit& visit) {
  Backend& backend = problem.backend();
  const Index columns = problem.support.count;
  const Index height = std::max<Index>(1, kEntriesOfBlock / columns);
  std::vector<Real> block;
  for (Index first = 0; first < problem.source.count; first += height) {
    const Index rows = std::min(height, problem.source.count - first);
    Vec table;
    const void* from = nullptr;
    if (problem.cost.kind == CostKind::functor) {
      table = tabulate_costs(backend, problem.cost, problem.source.side().slice(first, rows, 0),
                             problem.support.side());
      from = table.data();
    } else {
      from = static_cast<const Real*>(problem.cost.matrix.values) + first * columns;
    }
    block.resize(rows * columns);
    backend.copy(block.data(), from, block.size() * sizeof(Real), kernels::Direction::to_host);
    visit(first, std::span(block));
  }
}

/// Calls visit(first row, costs) with copies of whole rows on the host, as floats or as doubles.
/// The points must still be in the caller's order.
template <class Visit>
void for_each_block_of_costs(const Problem& problem, const Visit& visit) {
  if (problem.cost.matrix.holds_floats) {
    for_each_block_of<float>(problem, visit);
  } else {
    for_each_block_of<double>(problem, visit);
  }
}

/// Calls visit(row, column, cost) for each pair of points with mass.
template <class Real, class Visit>
void for_each_pair_with_mass(std::span<Real> costs, Index first_row,
                             const std::vector<double>& row_masses,
                             const std::vector<double>& column_masses, const Visit& visit) {
  const Index columns = std::ssize(column_masses);
  for (Index r = 0; r < std::ssize(costs) / columns; ++r) {
    if (row_masses[first_row + r] == 0) continue;
    for (Index j = 0; j < columns; ++j) {
      if (column_masses[j] > 0) visit(first_row + r, j, costs[r * columns + j]);
    }
  }
}

template <class Visit>
void for_each_pair_with_mass(const Problem& problem, Monitor& monitor, const Visit& visit) {
  if (problem.ranks.share() == 0) return;
  const std::vector<double> row_masses = problem.source.weights.to_host();
  const std::vector<double> column_masses = problem.support.weights.to_host();
  for_each_block_of_costs(problem, [&](Index first, auto costs) {
    for_each_pair_with_mass(costs, first, row_masses, column_masses, visit);
    monitor.poll();
  });
}

CostHistogram histogram_of_all(const Problem& problem) {
  CostHistogram histogram;
  Monitor unwatched;
  for_each_pair_with_mass(problem, unwatched,
                          [&](Index, Index, double cost) { histogram.add(cost); });
  histogram.close(problem.ranks);
  return histogram;
}

CostHistogram histogram_of_sample(const Problem& problem) {
  CostHistogram histogram;
  if (problem.ranks.share() > 0) {
    RandomSource random;
    const auto sample = [&random](const Cloud& cloud) {
      return sample_points(cloud, cloud.weights, kSurveyedPoints, random).cloud;
    };
    const Cloud rows = sample(problem.source);
    const Cloud columns = sample(problem.support);
    const std::vector<double> costs =
        tabulate_costs(problem.backend(), problem.cost, rows.side(), columns.side()).to_host();
    for_each_pair_with_mass(std::span(costs), 0, rows.weights.to_host(), columns.weights.to_host(),
                            [&](Index, Index, double cost) { histogram.add(cost); });
  }
  histogram.close(problem.ranks);
  return histogram;
}

CostSurvey survey_of(const CostHistogram& histogram, Index rows, Index columns) {
  return {histogram.gaps(std::max(rows, columns)), histogram.has_infinity(), histogram.highest()};
}

}  // namespace

CostSurvey survey_matrix(const Problem& problem, const DeviceMatrix& values) {
  constexpr double kLowestCost = -1e140;
  const Ranks& ranks = problem.ranks;
  const auto rows = static_cast<Index>(ranks.sum(static_cast<double>(problem.source.count)));
  const Index columns = problem.support.count;
  if (rows * columns > kSurveyedPoints * kSurveyedPoints) {
    const auto range = histogram_of_sample(problem).unmarked_range();
    if (range && !ranks.any(values.first_outside(range->first, range->second).has_value()))
      return {};
  }
  values.check_range(
      kLowestCost, kInfinity,
      text("a cost must be a number above ", kLowestCost, ", or +infinity to forbid the pair"));
  return survey_of(histogram_of_all(problem), rows, columns);
}

CostSurvey survey_functor(const Problem& problem) {
  return survey_of(histogram_of_sample(problem), kSurveyedPoints,
                   std::min(kSurveyedPoints, problem.support.count));
}

AllowedPairs pairs_below(const Problem& problem, double limit, Monitor& monitor) {
  AllowedPairs allowed(problem.source.count, problem.support.count);
  for_each_pair_with_mass(problem, monitor,
                          [&](Index i, Index j, double cost) { allowed.set(i, j, cost < limit); });
  return allowed;
}

void forbid_costs_from(double least, Problem& problem, Buffer<std::byte>& copy) {
  Backend& backend = problem.backend();
  const Index row_bytes = problem.support.count * (problem.cost.matrix.holds_floats ? 4 : 8);
  if (copy.empty()) copy = Buffer<std::byte>(backend, problem.source.count * row_bytes);
  for_each_block_of_costs(problem, [&]<class Real>(Index first, std::span<Real> costs) {
    for (Real& cost : costs) cost = cost < least ? cost : std::numeric_limits<Real>::infinity();
    backend.copy(copy.data() + first * row_bytes, costs.data(), costs.size_bytes(),
                 kernels::Direction::to_device);
  });
  problem.cost.matrix.values = copy.data();
}

}  // namespace sower
