#include "host/accuracy/objective_bound.hpp"

#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace sower {
namespace {

/// mass * log(places / mass), at its largest for any smaller mass.
double entropy_of_mass(double mass, double places) {
  mass = std::min(mass, places / std::numbers::e);
  return mass > 0 ? mass * (std::log(places) - std::log(mass)) : 0;
}

/// The excess goes to the columns that lack it, as a product. It needs only mean squares, so a few
/// far points do not spoil it.
double by_product(const Problem& problem, const Mismatch& mismatch, double moved) {
  const double reach =
      mismatch.potential_size + 2 * cost_across(problem.cost, 2 * mismatch.squared_radius);
  const double places = 2 * static_cast<double>(problem.groups());
  return 2 * moved * reach + problem.epsilon * (mismatch.kl + entropy_of_mass(moved, places));
}

/// Among forbidden pairs, the excess may have to be handed on through every point of a side.
double by_paths(const Problem& problem, const Mismatch& mismatch, double moved, double range) {
  // Of a weight, which a double must hold.
  constexpr double kLargestLogRatio = 745;
  const double handed = moved * static_cast<double>(std::min(problem.rows(), problem.columns()));
  const double places = std::numbers::e * static_cast<double>(problem.pairs());
  return moved * mismatch.psi_range + handed * range +
         problem.epsilon * (entropy_of_mass(handed, places) + kLargestLogRatio * moved);
}

}  // namespace

double cost_of_repair(const Problem& problem, const Mismatch& mismatch) {
  const double moved = std::sqrt(mismatch.kl / 2);  // Pinsker
  const double range = mismatch.psi_range + largest_cost(problem, mismatch.source_reach);
  // Where no pair is far from the product's, the dual is strongly concave.
  const double by_curvature = problem.epsilon * std::exp(4 * range / problem.epsilon) * mismatch.kl;
  const double by_concavity = std::min(moved * range, by_curvature);
  if (problem.cost.has_geometry())
    return std::min(by_concavity, by_product(problem, mismatch, moved));
  const std::optional<CostRange>& costs = problem.cost_range;
  // Any other marginals than the given ones may have no plan at all.
  if (costs && costs->forbids && problem.marginal->is_fixed() && !problem.relaxes_source())
    return by_paths(problem, mismatch, moved, costs->width);
  return by_concavity;
}

}  // namespace sower
