#include "host/plans/plan_passes.hpp"

#include "host/marginals/marginal.hpp"

namespace sower {

PassSettings settings_for_plan(const Problem& problem, const Fit& fit, double tolerance) {
  constexpr double kTightestForFloats = 1e-8;
  const bool floats = fit.precision != Precision::f64 && tolerance >= kTightestForFloats;
  return {problem.epsilon, floats ? Arithmetic::f32 : Arithmetic::f64,
          problem.marginal->slack_for(problem, tolerance)};
}

}  // namespace sower
