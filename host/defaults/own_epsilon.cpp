// Under the squared cost, the barycenter of Gaussians of variance v has a variance of about
// v + eta - epsilon / 2. At eta = epsilon / 2 it is v (1 + sqrt(1 + (epsilon / 2v)^2)) / 2, so
// debiasing keeps only those bumps whose variance is above epsilon.

#include "host/defaults/own_epsilon.hpp"

#include "host/core/quantiles.hpp"
#include "host/defaults/bures.hpp"
#include "host/defaults/outline.hpp"
#include "host/problem/cost_scale.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// Of the least variance, which the default eta then widens by 6%.
constexpr double kEpsilonShareOfVariance = 0.04;
/// Of the mean variance. A thinner direction is blurred, since to keep it would take many sweeps.
constexpr double kThinnestShare = 0.25;
/// Of the total variance over the root of the dimension, as the spread of the costs grows.
constexpr double kEpsilonShareOfTotal = 0.025;
/// A debiased epsilon may be this many times larger, up to this share of a bump's squared width.
constexpr double kDebiasedFactor = 2.5;
constexpr double kEpsilonShareOfBump = 0.6;
/// Of the cost between neighbours of the support. With less, sweeps are slow and no sharper.
constexpr double kLeastShareOfStep = 1.0 / 8;
constexpr double kLeastDebiasedShareOfStep = 0.4;
constexpr Index kPointsForStep = 9;

/// For one input of a barycenter under the squared cost.
double epsilon_from_shape(const Cloud& input, const EpsilonPurpose& purpose) {
  const Outline outline(as_point_set(input.points.to_host(), input.weights.to_host()));
  const double total = outline.variances.sum();
  if (total == 0) return 0;
  const auto dimension = static_cast<double>((outline.variances.array() > 0).count());
  if (purpose.on_sphere) return kEpsilonShareOfVariance * total / std::sqrt(dimension);
  const bool few = input.dimension <= kMostOwnGridDimensions;
  const double plain = few ? kEpsilonShareOfVariance * std::max(least_variance(outline.bulk),
                                                                kThinnestShare * total / dimension)
                           : kEpsilonShareOfTotal * total / std::sqrt(dimension);
  if (!purpose.debiased) return plain;
  return std::min(kDebiasedFactor * plain, kEpsilonShareOfBump * std::pow(bump_width(outline), 2));
}

/// The usual default, were the input its own support.
double epsilon_within(const Problem& problem, Index k) {
  Problem own{problem.cost, group_of(problem.source, k), group_of(problem.source, k)};
  own.cost.functor_support = own.cost.functor_source;
  constexpr Index kPoints = 256;
  return kEpsilonShareOfSpread * cost_spread(own, kPoints, kTailOfSpread);
}

/// The median cost from a point of the support to its nearest neighbour; 0 if it has none.
double cost_of_a_step(const Problem& problem) {
  const Cloud support = group_of(problem.support, 0);
  kernels::CostView cost = problem.cost;
  cost.functor_source = cost.functor_support;
  std::vector<WeightedValue> steps;
  const std::vector<double> weights = support.weights.to_host();
  for (const Index j : stratified_rows(point_rows(weights, 1).col(0), kPointsForStep)) {
    const Cloud one = slice_of(support, j, 1);
    const std::vector<double> costs =
        tabulate_costs(problem.backend(), cost, one.side(), support.side()).to_host();
    double step = kInfinity;
    for (const double other : costs) {
      if (other > costs[j]) step = std::min(step, other - costs[j]);
    }
    if (std::isfinite(step)) steps.push_back({step, 1});
  }
  return steps.empty() ? 0 : Quantiles(std::move(steps)).at(0.5);
}

}  // namespace

double own_epsilon(const Problem& problem, const EpsilonPurpose& purpose) {
  const bool squared = problem.cost.kind == CostKind::squared;
  const bool is_barycenter = !problem.theta.empty();
  // A barycenter's deviation is the mean of its inputs'.
  const double power = squared ? 2 : 1;
  double mean = 0;
  for (Index k = 0; k < problem.source.group_count(); ++k) {
    const double own = squared && is_barycenter
                           ? epsilon_from_shape(group_of(problem.source, k), purpose)
                           : epsilon_within(problem, k);
    mean += (is_barycenter ? problem.theta[k] : 1) * std::pow(own, 1 / power);
  }
  const double epsilon = std::pow(problem.ranks.mean(mean), power);
  // An input whose theta is 0 leaves a trace, which is no spread.
  constexpr double kSmallestOwnEpsilon = 1e-90;
  const bool has_spread = epsilon > kSmallestOwnEpsilon;
  if (purpose.support_moves && has_spread) return epsilon;
  const double least =
      (purpose.debiased ? kLeastDebiasedShareOfStep : kLeastShareOfStep) * cost_of_a_step(problem);
  if (has_spread && epsilon >= least) return epsilon;
  // Single points on a single point: any epsilon will do that rounding does not swamp.
  if (!has_spread && least == 0 && problem.cost.has_geometry() && largest_cost(problem) > 0)
    return std::max(kSmallestOwnEpsilon, kEpsilonShareOfSpread * largest_cost(problem));
  // A support of a few scattered points has long steps, which must not blur its weights.
  const double usual = default_epsilon(problem);
  return std::max(epsilon, least > 0 ? std::min(least, usual) : has_spread ? 0 : usual);
}

}  // namespace sower
