#include "host/cells/coarsening.hpp"

#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"

namespace sower {
namespace {

/// Numbers that count within each part, as numbers that count through all the parts.
class Renumbering {
 public:
  void add(const std::vector<Id>& numbers, Index offset) {
    for (const Id number : numbers) joined_.push_back(static_cast<Id>(number + offset));
  }
  [[nodiscard]] Buffer<Id> on(Backend& backend) const {
    return Buffer<Id>::from_host(backend, joined_);
  }

 private:
  std::vector<Id> joined_;
};

/// `cells_of(k)` is the cut of group k.
template <class CellsOf>
Cells join_cells(const Cloud& cloud, const CellsOf& cells_of) {
  Renumbering cell_of;
  Renumbering starts;
  Index count = 0;
  for (Index k = 0; k < cloud.group_count(); ++k) {
    const Cells& part = cells_of(k);
    std::vector<Id> firsts = part.starts.to_host();
    if (k + 1 < cloud.group_count()) firsts.pop_back();
    starts.add(firsts, cloud.group_start(k));
    cell_of.add(part.cell_of.to_host(), count);
    count += part.count;
  }
  return {count, cell_of.on(cloud.weights.backend()), starts.on(cloud.weights.backend())};
}

Cells cut_source(const Cloud& source, Index cells, const Vec& pins) {
  if (source.groups.empty()) return cut_into_cells(source, source.weights, cells, pins);
  return join_cells(source, [&](Index k) {
    const Cloud input = group_of(source, k);
    return cut_into_cells(input, input.weights, cells, values_in_group(source, pins, k));
  });
}

/// Every layer gets the same cut and the same points.
void coarsen_layers(const Problem& problem, Index cells, const Vec& law, const Vec& pins,
                    RandomSource& random, Coarsening& coarse) {
  const Cloud& support = problem.support;
  const Mixing& mixing = *problem.marginal->mixing();
  Cloud layer = group_of(support, 0);
  // Each rank's own theta would round these differently, and their cuts must be the same.
  layer.weights = problem.ranks.mean(std::move(layer.weights));
  layer.log_weights = logarithm(layer.weights);
  const auto over_layers = [&](const Vec& values) {
    return values_in_group(support, mixing.lift(mixing.collect(values.data())), 0);
  };
  Vec layer_law = normalised(over_layers(law));
  const Vec layer_pins = mark_above(over_layers(pins), 0);
  const Cells cut = cut_into_cells(layer, layer_law, cells, layer_pins);
  const Sample points =
      represent_cells(cut, layer, std::move(layer_law), problem.cost.kind, random);
  coarse.columns = join_cells(support, [&](Index /*k*/) -> const Cells& { return cut; });
  Renumbering picks;
  const std::vector<Id> layer_picks = points.picks.to_host();
  for (Index k = 0; k < support.group_count(); ++k) picks.add(layer_picks, support.group_start(k));
  coarse.column_picks = picks.on(problem.backend());
  coarse.problem.support = layers_of(points.cloud, problem.theta);
  coarse.problem.marginal =
      mixed_marginal(Mixing::of_layers(problem.theta, points.cloud.weights.clone(), problem.ranks));
}

}  // namespace

Coarsening coarsen(const Problem& problem, Index cells, Vec law, const Vec& row_pins,
                   const Vec& column_pins, RandomSource& random, Monitor& monitor) {
  Coarsening coarse;
  coarse.problem = {problem.cost, {}, {}, problem.epsilon, problem.eta};
  coarse.problem.theta = problem.theta;
  coarse.problem.ranks = problem.ranks;
  coarse.problem.support_ranks = problem.support_ranks;
  monitor.poll();
  coarse.rows = cut_source(problem.source, cells, row_pins);
  monitor.poll();
  if (!problem.support.groups.empty()) {
    coarsen_layers(problem, cells, law, column_pins, random, coarse);
  } else {
    coarse.columns = cut_into_cells(problem.support, law, cells, column_pins);
    // A mixture's cells keep their classes' masses, which importance weights would change.
    Sample columns = represent_cells(coarse.columns, problem.support,
                                     problem.marginal->couples_columns() ? Vec() : std::move(law),
                                     problem.cost.kind, random);
    coarse.problem.support = std::move(columns.cloud);
    coarse.column_picks = std::move(columns.picks);
    coarse.problem.marginal = problem.marginal->moved(coarse.columns.cell_of, coarse.columns.count);
  }
  Sample rows = represent_cells(coarse.rows, problem.source, {}, problem.cost.kind, random);
  coarse.problem.source = std::move(rows.cloud);
  coarse.row_picks = std::move(rows.picks);
  agree_on_extent(coarse.problem);
  return coarse;
}

}  // namespace sower
