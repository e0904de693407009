#include "host/plans/coupling.hpp"

#include "host/cells/cells.hpp"
#include "host/marginals/dual.hpp"
#include "host/softmin/separable.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Group k's part of a list of numbers, which count from `origin`.
std::vector<Id> renumbered(const std::vector<Id>& numbers, Index first, Index count, Index origin) {
  std::vector<Id> part(numbers.begin() + first, numbers.begin() + first + count);
  for (Id& number : part) number -= static_cast<Id>(origin);
  return part;
}

PlanSide make_side(const Cloud& whole, const Placement& placement, const Vec& log_masses,
                   const Vec& potential, const CoarseSide* coarse, Index k) {
  PlanSide side{
      group_of(whole, k), values_in_group(whole, potential, k), placement.places(whole), {}, {}};
  const Vec own = values_in_group(whole, log_masses, k);
  const double log_total = log_sum_exp(own);
  side.cloud.log_weights = combine({{1, own}}, -log_total);
  side.cloud.weights = exponential(side.cloud.log_weights);
  const Index first = whole.group_start(k);
  // The points of groups are never merged, so the caller's have the same positions.
  const Index count = whole.groups.empty() ? std::ssize(side.places) : whole.group_size(k);
  side.places = renumbered(side.places, first, count, first);
  side.masses =
      slice(placement.share_out(whole, combine({{1, log_masses}}, -log_total)), first, count)
          .to_host();
  if (coarse == nullptr) return side;
  const Cloud& cells = coarse->cloud;
  side.cells = {
      group_of(cells, k),
      values_in_group(cells, coarse->potential, k),
      renumbered(coarse->cell_of.to_host(), first, whole.group_size(k), cells.group_start(k)),
      {}};
  if (!uses_centroids(whole)) {
    side.cells->picks =
        renumbered(coarse->picks.to_host(), cells.group_start(k), cells.group_size(k), first);
  }
  return side;
}

PassSettings settings_of(const Solved& solved, PlanKind kind) {
  PassSettings settings = settings_for_plan(solved.problem, solved.fit, solved.tolerance);
  // A log-likelihood is a sum over many observations, and is compared to many digits.
  constexpr double kPosteriorSlack = 1e-12;
  if (kind == PlanKind::posterior) settings = {settings.epsilon, Arithmetic::f64, kPosteriorSlack};
  return settings;
}

}  // namespace

std::vector<double> gather(const std::vector<double>& values, std::span<const Id> picks,
                           int width) {
  std::vector<double> gathered(picks.size() * width);
  for (std::size_t p = 0; p < picks.size(); ++p) {
    std::copy_n(&values[Index{picks[p]} * width], width, &gathered[p * width]);
  }
  return gathered;
}

std::vector<double> PlanSide::node_shares() const {
  // The points of a node without mass share it equally.
  constexpr double kTieBreak = 1e-300;
  std::vector<double> shares(places.size());
  std::vector<double> totals(nodes().count);
  for (std::size_t p = 0; p < places.size(); ++p) {
    // A drawn member stands for its cell with its own values: the cell's means would be biased.
    const bool stands = !cells || cells->picks.empty() || cells->picks[node_of(p)] == places[p];
    totals[node_of(p)] += shares[p] = stands ? masses[p] + kTieBreak : 0;
  }
  for (std::size_t p = 0; p < places.size(); ++p) shares[p] /= totals[node_of(p)];
  return shares;
}

Coupling::Coupling(const Solved& solved, Index input, PlanKind kind, bool with_source)
    : problem_(solved.problem), passes_(problem_, settings_of(solved, kind), unlimited_) {
  const Fit& fit = solved.fit;
  const CoarsePlan* coarse = fit.coarse && kind == PlanKind::as_solved ? &*fit.coarse : nullptr;
  const Target target(problem_, fit.point.psi);
  const Vec potential =
      kind == PlanKind::posterior
          ? combine({{problem_.epsilon, target.log_weights}})
          : problem_.marginal->plan_potential(problem_, target.log_weights, fit.point.psi);
  support_ = make_side(problem_.support, solved.support, target.log_weights, potential,
                       coarse != nullptr ? &coarse->support : nullptr, input);
  if (!with_source) return;
  const Cloud& source = problem_.source;
  source_ = make_side(source, solved.source, source.log_weights,
                      with_weights(source.log_weights, fit.point.a, problem_.epsilon),
                      coarse != nullptr ? &coarse->source : nullptr, input);
  rows_normalised_ = coarse != nullptr;
}

const PlanSide& Coupling::opposite(Onto onto) {
  if (onto == Onto::source) return support_;
  if (!rows_normalised_) {
    source_.potential =
        with_weights(source_.cloud.log_weights, softmin(Onto::source), problem_.epsilon);
    rows_normalised_ = true;
  }
  return source_;
}

Vec Coupling::softmin(Onto onto) {
  const PlanSide& from = opposite(onto);
  return onto == Onto::source
             ? passes_.onto_source(source_.cloud, from.nodes(), from.node_potential()).values
             : passes_.onto_support(support_.cloud, from.nodes(), from.node_potential()).values;
}

std::vector<double> Coupling::means_at(Onto onto, const Cloud& rows, const PlanSide& from,
                                       std::span<const double> values, int width) const {
  // The pass may be in floats, so each column goes in less its mean and over its largest size.
  std::vector<double> centres(width);
  std::vector<double> scales(width, DBL_MIN);
  const std::vector<double> shares = from.node_shares();
  for (std::size_t p = 0; p < shares.size(); ++p) {
    for (int k = 0; k < width; ++k) centres[k] += from.masses[p] * values[p * width + k];
  }
  std::vector<double> at_nodes(from.nodes().count * width);
  for (std::size_t p = 0; p < shares.size(); ++p) {
    for (int k = 0; k < width; ++k) {
      const double value = values[p * width + k] - centres[k];
      at_nodes[Index{from.node_of(p)} * width + k] += shares[p] * value;
      scales[k] = std::max(scales[k], std::abs(value));
    }
  }
  for (std::size_t entry = 0; entry < at_nodes.size(); ++entry)
    at_nodes[entry] /= scales[entry % width];
  const Vec on_device = Vec::from_host(problem_.backend(), at_nodes);
  std::vector<double> means =
      (rows.grid.empty() || from.nodes().grid.empty()
           ? passes_.means({onto, rows, from.nodes()}, from.node_potential(), on_device, width)
                 .means
           : separable_means(rows, from.nodes(), from.node_potential(), problem_.epsilon, on_device,
                             width))
          .to_host();
  for (std::size_t entry = 0; entry < means.size(); ++entry) {
    means[entry] = centres[entry % width] + scales[entry % width] * means[entry];
  }
  return means;
}

std::vector<double> Coupling::means(Onto onto, std::span<const double> values, int width) {
  return gather(means_at(onto, side(onto).cloud, opposite(onto), values, width), side(onto).places,
                width);
}

std::vector<double> Coupling::source_means_at(const Cloud& rows, std::span<const double> values,
                                              int width) const {
  return means_at(Onto::source, rows, support_, values, width);
}

std::vector<double> Coupling::marginal(Onto onto) {
  std::vector<double> masses = side(onto).masses;
  if (onto == Onto::source || support_.cells) return masses;
  const double epsilon = problem_.epsilon;
  const std::vector<double> sums =
      exponential(combine({{1 / epsilon, support_.potential}, {-1 / epsilon, softmin(onto)}}))
          .to_host();
  const std::vector<double> shares = support_.node_shares();
  for (std::size_t p = 0; p < masses.size(); ++p) masses[p] = shares[p] * sums[support_.places[p]];
  return masses;
}

std::vector<double> Coupling::mean_cost_gradients(Onto onto) {
  const Cloud& rows = side(onto).cloud;
  const PlanSide& from = opposite(onto);
  const int dimension = rows.dimension;
  if (problem_.cost.kind == CostKind::squared) {
    std::vector<double> gradients = means_at(
        onto, rows, from, gather(from.cloud.points.to_host(), from.places, dimension), dimension);
    const std::vector<double> points = rows.points.to_host();
    for (std::size_t entry = 0; entry < points.size(); ++entry)
      gradients[entry] = 2 * (points[entry] - gradients[entry]);
    return gather(gradients, side(onto).places, dimension);
  }
  const Vec normalisers = softmin(onto);
  Vec gradients(problem_.backend(), rows.points.size());
  problem_.backend().for_each(
      rows.count, kernels::MeanCostGradients{{},
                                             {problem_.cost, rows.side(), from.nodes().side(),
                                              from.node_potential().data()},
                                             normalisers.data(),
                                             problem_.epsilon,
                                             gradients.data()});
  return gather(gradients.to_host(), side(onto).places, dimension);
}

}  // namespace sower
