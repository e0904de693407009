#include "host/softmin/rounding.hpp"

#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Far inside a float's range, even when squared.
constexpr double kLargestFloatExponent = 1e15;
/// In an exponent, beyond one for each coordinate: its two potentials and its scale.
constexpr int kRoundingsBesideCoordinates = 3;
/// In the sum over a tile, and in the exponential.
constexpr double kRoundingsInSum = 80;
/// How far the log-weights of a pair with mass reach, in units of epsilon.
constexpr double kReachOfLogWeights = 20;
/// TF32 keeps ten bits of each factor.
constexpr double kTensorRoundoff = 0x1p-10;
/// The product form rounds at the size of the cloud, not of the pair's own cost. Floats accept
/// more of that, because doubles take over where they fall short.
constexpr double kMostProductErrorInFloats = 2e-3;
constexpr double kMostProductErrorInDoubles = 1e-9;

double rounding_per_cost(const kernels::CostView& cost, const PassSettings& settings) {
  return (cost.dimension + kRoundingsBesideCoordinates) * unit_roundoff(settings.arithmetic) /
         settings.epsilon;
}

}  // namespace

double unit_roundoff(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::f64 ? 0x1p-53 : 0x1p-24;
}

/// Only a proof of first order asks for so little, and that is made in doubles.
double slack_in(Arithmetic arithmetic, const Problem& problem, double tolerance) {
  const double asked = problem.marginal->slack_for(problem, tolerance);
  const bool is_hidden = arithmetic != Arithmetic::f64 && problem.marginal->couples_columns();
  return is_hidden ? std::max(asked, 2 * unit_roundoff(Arithmetic::f32)) : asked;
}

bool fits_floats(const Problem& problem, double source_squared_reach) {
  return cost_across(problem.cost, source_squared_reach + problem.support.squared_reach) <
         kLargestFloatExponent * problem.epsilon;
}

bool fits_floats(const Problem& problem) {
  return fits_floats(problem, problem.source.squared_reach);
}

bool uses_product(const kernels::CostView& cost, const PassSettings& settings,
                  double squared_radius) {
  const double most = settings.arithmetic == Arithmetic::f64
                          ? std::min(settings.slack, kMostProductErrorInDoubles)
                          : kMostProductErrorInFloats;
  return cost.kind == CostKind::squared &&
         rounding_per_cost(cost, settings) * squared_radius <= most;
}

double rounding_of_score(const kernels::CostView& cost, Arithmetic arithmetic) {
  // Beyond one for each coordinate: of the points, the bias, the bar and an arc's angle.
  constexpr int kRoundingsInScore = 10;
  return (cost.dimension + kRoundingsInScore) * unit_roundoff(arithmetic);
}

ErrorBound rounding_bound(const kernels::CostView& cost, const PassSettings& settings,
                          bool as_product) {
  const double unit = rounding_per_cost(cost, settings);
  ErrorBound bound{.least_size = kReachOfLogWeights * settings.epsilon,
                   .per_size = unit,
                   .constant = kRoundingsInSum * unit_roundoff(settings.arithmetic)};
  // A rounded coordinate moves a squared difference in proportion to that difference.
  const bool squares_differences = cost.kind == CostKind::squared && !as_product;
  (squares_differences ? bound.per_geometric_mean : bound.per_extent) = 2 * unit;
  if (settings.arithmetic == Arithmetic::tf32)
    bound.per_extent += kTensorRoundoff / settings.epsilon;
  return bound;
}

}  // namespace sower
