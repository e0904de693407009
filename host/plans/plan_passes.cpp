#include "host/plans/plan_passes.hpp"

#include "host/intake/grids.hpp"

namespace sower {

PassSettings settings_for_plan(const Problem& problem, const Fit& fit, double tolerance) {
  const bool floats = fit.precision != Precision::f64 && tolerance >= 1e-8;
  return {problem.epsilon, floats ? Arithmetic::f32 : Arithmetic::f64,
          slack_for(problem, tolerance)};
}

Vec separable_means(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                    const Vec& values, int width) {
  const auto softmin = [&](const Vec& of) {
    return separable_softmin(rows, columns, of, epsilon, Arithmetic::f64);
  };
  const Vec plain = softmin(potential);
  Vec means(potential.backend(), rows.count * width);
  for (int k = 0; k < width; ++k) {
    const Vec column = column_of(values, width, k);
    const double lowest = -largest(combine({{-1, column}}));
    const Vec log_excess = logarithm(combine({{1, column}}, -lowest));
    const Vec tilted = softmin(combine({{1, potential}, {epsilon, log_excess}}));
    const Vec excess = exponential(combine({{-1 / epsilon, tilted}, {1 / epsilon, plain}}));
    const Vec mean = combine({{1, excess}}, lowest);
    means.backend().for_each(mean.size(),
                             kernels::CopyStrided{mean.data(), 1, means.data() + k, width});
  }
  return means;
}

}  // namespace sower
