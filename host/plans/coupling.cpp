#include "host/plans/coupling.hpp"

#include "host/cells/cells.hpp"
#include "host/marginals/dual.hpp"
#include "host/softmin/separable.hpp"
#include "host/softmin/skipping.hpp"

#include <algorithm>
#include <numeric>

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

/// Centroids, each with the mean of its members' potentials. Their error falls with the square of
/// the cells' width.
PlanSide::Cells finer_cells(const Problem& problem, const PlanSide& side, Index wanted) {
  // Rows that weigh little still need cells to land in.
  constexpr double kEvenShare = 0.1;
  const Cloud& cloud = side.cloud;
  const Cells cells = cut_into_cells(
      {score_splits(cloud, Law::with_uniform(cloud.weights, cloud.weights, kEvenShare)),
       filled(problem.backend(), cloud.count, 0)},
      wanted);
  Vec plain = combine({{1, side.potential}, {-problem.epsilon, cloud.log_weights}});
  replace_non_finite(plain, 0);
  RandomSource random;
  Representatives found = represent_cells(cells, cloud, nullptr, plain, problem.cost.kind, random);
  Vec potential = with_weights(found.cloud.log_weights, found.potential, problem.epsilon);
  return {std::move(found.cloud), std::move(potential), cells.cell_of.to_host(), {}};
}

PassSettings settings_of(const Solved& solved, PlanKind kind) {
  PassSettings settings = settings_for_plan(solved.problem, solved.fit, solved.tolerance);
  // A log-likelihood is a sum over many observations, and is compared to many digits.
  constexpr double kPosteriorSlack = 1e-12;
  if (kind == PlanKind::posterior) settings = {settings.epsilon, Arithmetic::f64, kPosteriorSlack};
  return settings;
}

/// Of each column, roughly. Unlike the mean, an outlier does not move it.
std::vector<double> rough_medians(const std::vector<double>& masses, std::span<const double> values,
                                  int width) {
  constexpr int kSampled = 31;
  std::vector<std::size_t> picks;
  double total = 0;
  for (std::size_t p = 0; p < masses.size(); ++p) {
    total += masses[p];
    while (static_cast<double>(picks.size()) + 0.5 < total * kSampled) picks.push_back(p);
  }
  std::vector<double> medians(width);
  for (int k = 0; k < width && !picks.empty(); ++k) {
    const auto middle = picks.begin() + std::ssize(picks) / 2;
    std::ranges::nth_element(picks, middle, {},
                             [&](std::size_t p) { return values[p * width + k]; });
    medians[k] = values[*middle * width + k];
  }
  return medians;
}

}  // namespace

Cloud points_at(const Cloud& cloud, const Buffer<Id>& picks) {
  return select_points(cloud, picks, filled(cloud.weights.backend(), picks.size(), 0));
}

Cloud points_at(const Cloud& cloud, std::span<const Id> picks) {
  return points_at(cloud, Buffer<Id>::from_host(cloud.weights.backend(), picks));
}

Members::Members(const PlanSide& side)
    : points(side.places.size()), starts(side.nodes().count + 1) {
  for (std::size_t p = 0; p < points.size(); ++p) ++starts[side.node_of(p) + 1];
  std::inclusive_scan(starts.begin(), starts.end(), starts.begin());
  std::vector<Id> next = starts;
  for (std::size_t p = 0; p < points.size(); ++p)
    points[next[side.node_of(p)]++] = static_cast<Id>(p);
}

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
  const CoarsePlan* coarse = fit.coarse && kind == PlanKind::by_cells ? &*fit.coarse : nullptr;
  const Target target(problem_, fit.point.psi);
  const Vec potential =
      kind == PlanKind::posterior
          ? combine({{problem_.epsilon, target.log_weights}})
          : problem_.marginal->plan_potential(problem_, target.log_weights, fit.point.psi);
  support_ = make_side(problem_.support, solved.support, target.log_weights, potential,
                       coarse != nullptr ? &coarse->support : nullptr, input);
  if (!with_source) return;
  const Cloud& source = problem_.source;
  const Vec& log_masses = solved.log_rows;
  source_ = make_side(source, solved.source, log_masses,
                      with_weights(log_masses, fit.point.a, problem_.epsilon),
                      coarse != nullptr ? &coarse->source : nullptr, input);
  rows_normalised_ = coarse != nullptr;
}

void Coupling::prepare(Onto onto) {
  if (onto == Onto::source || rows_normalised_) return;
  source_.potential = with_weights(source_.cloud.log_weights,
                                   softmin_at(Onto::source, source_.cloud), problem_.epsilon);
  rows_normalised_ = true;
  if (finer_cells_ > 0) source_.cells = finer_cells(problem_, source_, finer_cells_);
}

void Coupling::borrow_normalisers(const Coupling& other) {
  if (!rows_normalised_) source_.potential = other.source_.potential.clone();
}

bool Coupling::refine() {
  // In three dimensions this takes two thirds off the error.
  constexpr Index kGrowth = 5;
  constexpr Index kFewestInCell = 4;
  const Index wanted = kGrowth * std::max(finer_cells_, support_.nodes().count);
  const bool has_source = source_.cloud.count > 0;
  if (!uses_centroids(support_.cloud) || !support_.cloud.ordered ||
      (has_source && !source_.cloud.ordered) || kFewestInCell * wanted > support_.cloud.count) {
    return false;
  }
  finer_cells_ = wanted;
  support_.cells = finer_cells(problem_, support_, wanted);
  rows_normalised_ = false;
  return true;
}

Vec Coupling::softmin(Onto onto) {
  prepare(onto);
  return softmin_at(onto, side(onto).cloud);
}

Vec Coupling::softmin_at(Onto onto, const Cloud& rows) const {
  const PlanSide& from = side(other_side(onto));
  return onto == Onto::source
             ? passes_.onto_source(rows, from.nodes(), from.node_potential()).values
             : passes_.onto_support(rows, from.nodes(), from.node_potential()).values;
}

std::vector<double> Coupling::means_at(Onto onto, const Cloud& rows, std::span<const double> values,
                                       int width) const {
  const PlanSide& from = side(other_side(onto));
  // The pass may be in floats, so each column goes in less its median and over its largest size.
  const std::vector<double> centres = rough_medians(from.masses, values, width);
  std::vector<double> scales(width, DBL_MIN);
  const std::vector<double> shares = from.node_shares();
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
           ? passes_.means({onto, rows, from.nodes()}, from.node_potential(), {on_device, width})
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
  prepare(onto);
  return gather(means_at(onto, side(onto).cloud, values, width), side(onto).places, width);
}

std::vector<Id> Coupling::order_for_skipping(Cloud& rows) const {
  rows.ordered = true;
  const bool pays = can_skip(problem_, passes_.settings(), {Onto::source, rows, support_.nodes()});
  rows.ordered = false;
  Placement placement;
  if (pays) placement.order_in_space(rows);
  return placement.places(rows);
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
  prepare(onto);
  const Cloud& rows = side(onto).cloud;
  return gather(mean_cost_gradients_at(onto, rows), side(onto).places, rows.dimension);
}

std::vector<double> Coupling::mean_cost_gradients_at(Onto onto, const Cloud& rows) const {
  const PlanSide& from = side(other_side(onto));
  const int dimension = rows.dimension;
  if (problem_.cost.kind == CostKind::squared) {
    std::vector<double> gradients = means_at(
        onto, rows, gather(from.cloud.points.to_host(), from.places, dimension), dimension);
    const std::vector<double> points = rows.points.to_host();
    for (std::size_t entry = 0; entry < points.size(); ++entry)
      gradients[entry] = 2 * (points[entry] - gradients[entry]);
    return gradients;
  }
  const Vec normalisers = softmin_at(onto, rows);
  Vec gradients(problem_.backend(), rows.points.size());
  problem_.backend().for_each(
      rows.count, kernels::MeanCostGradients{{},
                                             {problem_.cost, rows.side(), from.nodes().side(),
                                              from.node_potential().data()},
                                             normalisers.data(),
                                             problem_.epsilon,
                                             gradients.data()});
  return gradients.to_host();
}

}  // namespace sower
