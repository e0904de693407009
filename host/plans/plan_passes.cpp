#include "host/plans/plan_passes.hpp"

#include "host/marginals/dual.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

/// Gridded, sparse and stored sweeps are in doubles whatever the precision, so their proof does not
/// show that floats would do.
bool floats_suffice(const Problem& problem, const Fit& fit, const PassSettings& floats,
                    double tolerance) {
  if (fit.point.a.size() != problem.source.count) return true;
  const double radius = squared_radius_of(problem);
  const double size = weighted_norm(problem.source.weights, fit.point.a) +
                      weighted_norm(Target(problem, fit.point.psi).weights, fit.point.psi);
  return rounding_bound(problem.cost, floats, uses_product(problem.cost, floats, radius))
             .at(size, cost_across(problem.cost, radius)) <= std::sqrt(tolerance);
}

}  // namespace

PassSettings settings_for_plan(const Problem& problem, const Fit& fit, double tolerance) {
  constexpr double kTightestForFloats = 1e-8;
  const auto in = [&](Arithmetic arithmetic) -> PassSettings {
    return {problem.epsilon, arithmetic, slack_in(arithmetic, problem, tolerance)};
  };
  const bool floats = fit.precision != Precision::f64 && tolerance >= kTightestForFloats &&
                      (!fit.swept || floats_suffice(problem, fit, in(Arithmetic::f32), tolerance));
  return in(floats ? Arithmetic::f32 : Arithmetic::f64);
}

}  // namespace sower
