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

/// Takes what a side keeps of its cells, and returns their points.
Cloud take_side(Cells& cells, Representatives& points, Membership& side) {
  side = {std::move(cells.cell_of), std::move(points.picks), std::move(points.members)};
  return std::move(points.cloud);
}

}  // namespace

void Coarsener::score_source() {
  const Cloud& source = problem_.source;
  for (Index k = std::ssize(source_scores_); k < source.group_count(); ++k) {
    const Cloud group = source.groups.empty() ? Cloud() : group_of(source, k);
    const Cloud& input = source.groups.empty() ? source : group;
    source_scores_.push_back(score_splits(input, input.weights));
  }
}

Cells Coarsener::cut_inputs(const Request& request) const {
  const Cloud& source = problem_.source;
  return join_cells(source, [&](Index k) {
    return cut_into_cells({source_scores_[k], values_in_group(source, request.row_pins, k)},
                          request.cells);
  });
}

/// Every layer gets the same cut and the same points.
void Coarsener::coarsen_layers(const Request& request, RandomSource& random,
                               Coarsening& coarse) const {
  const Cloud& support = problem_.support;
  const Mixing& mixing = *problem_.marginal->mixing();
  Cloud layer = group_of(support, 0);
  // Each rank's own theta would round these differently, and their cuts must be the same.
  layer.weights = problem_.ranks.mean(std::move(layer.weights));
  layer.log_weights = logarithm(layer.weights);
  const auto over_layers = [&](const Vec& values) {
    return values_in_group(support, mixing.lift(mixing.collect(values.data())), 0);
  };
  const Vec probabilities = normalised(over_layers(request.law.values()));
  const Law law(probabilities);
  const Vec pins = over_layers(request.column_pins);
  const Cells cut = cut_into_cells({score_splits(layer, law), pins}, request.cells);
  const Representatives points = represent_cells(cut, layer, &law, {}, problem_.cost.kind, random);

  Renumbering picks;
  std::vector<Vec> members;
  const std::vector<Id> layer_picks = points.picks.to_host();
  for (Index k = 0; k < support.group_count(); ++k) {
    picks.add(layer_picks, support.group_start(k));
    members.push_back(points.members.clone());
  }
  coarse.columns = {join_cells(support, [&](Index /*k*/) -> const Cells& { return cut; }).cell_of,
                    picks.on(problem_.backend()), concatenate(std::move(members))};
  coarse.psi = gather(request.psi, coarse.columns.picks);
  coarse.problem.support = layers_of(points.cloud, problem_.theta);
  coarse.problem.marginal = mixed_marginal(
      Mixing::of_layers(problem_.theta, points.cloud.weights.clone(), problem_.ranks));
}

Coarsening Coarsener::coarsen(const Request& request, RandomSource& random, Monitor& monitor) {
  const CostKind kind = problem_.cost.kind;
  Coarsening coarse;
  coarse.problem = {problem_.cost, {}, {}, problem_.epsilon, problem_.eta};
  coarse.problem.source_eta = problem_.source_eta;
  coarse.problem.theta = problem_.theta;
  coarse.problem.ranks = problem_.ranks;
  coarse.problem.support_ranks = problem_.support_ranks;
  monitor.poll();
  score_source();
  monitor.poll();
  Cells rows;
  if (!problem_.support.groups.empty()) {
    rows = cut_inputs(request);
    coarsen_layers(request, random, coarse);
  } else {
    auto [source_cells, columns] = cut_into_cells(
        {source_scores_[0], request.row_pins},
        {score_splits(problem_.support, request.law), request.column_pins}, request.cells);
    rows = std::move(source_cells);
    // A mixture's cells keep their classes' masses, which importance weights would change.
    const Law* law = problem_.marginal->couples_columns() ? nullptr : &request.law;
    Representatives points =
        represent_cells(columns, problem_.support, law, request.psi, kind, random);
    coarse.problem.marginal = problem_.marginal->moved(columns.cell_of, columns.count);
    coarse.problem.support = take_side(columns, points, coarse.columns);
    coarse.psi = std::move(points.potential);
  }
  Representatives points = represent_cells(rows, problem_.source, nullptr, {}, kind, random);
  coarse.problem.source = take_side(rows, points, coarse.rows);
  agree_on_extent(coarse.problem);
  return coarse;
}

}  // namespace sower
