// Between two grids under the squared cost, a softmin is one pass along each axis.

#include "host/softmin/separable.hpp"

#include "host/problem/extent.hpp"
#include "host/problem/grids.hpp"
#include "host/softmin/rounding.hpp"
#include "host/softmin/tilted_means.hpp"

namespace sower {
namespace {

Vec softmin_by_axes(const Cloud& rows, const Cloud& columns, const Potential& potential,
                    double epsilon, Arithmetic arithmetic) {
  Backend& backend = rows.weights.backend();
  Vec values(backend, columns.count);
  backend.for_each(values.size(), kernels::StorePotential{potential, 1 / epsilon, values.data()});
  std::vector<kernels::AxisPass> passes = axis_passes(rows, columns);
  passes.back().out_scale = -epsilon;
  for (kernels::AxisPass& pass : passes) {
    Vec next(backend, pass.lines() * pass.to_count);
    pass.epsilon = epsilon;
    pass.arithmetic = arithmetic;
    pass.in = values.data();
    pass.out = next.data();
    backend.run_axis_pass(pass);
    values = std::move(next);
  }
  return values;
}

class SeparableOperator final : public SoftminOperator {
 public:
  using SoftminOperator::SoftminOperator;

  [[nodiscard]] double seconds(const Pairs& pairs) const override {
    if (!are_grids(pairs.rows, pairs.columns)) return kInfinity;
    // Its launches are about as many as any other's, and grids are kept only where they save pairs.
    return seconds_for(static_cast<double>(separable_pairs(pairs.rows, pairs.columns)), 1, 0);
  }

  /// Each axis rounds as a whole pass does, and the CPU's products at the size of their factors.
  [[nodiscard]] ErrorBound error_bound(const Pairs& /*pairs*/) const override {
    const ErrorBound axis =
        rounding_bound(problem_.cost, settings_,
                       uses_product(problem_.cost, settings_, squared_radius_of(problem_)));
    constexpr double kRoundingsOfFactor = 8;
    const double factor =
        std::min(kernels::kWidestAxisFactor, largest_cost(problem_) / settings_.epsilon);
    ErrorBound bound{.constant = problem_.cost.dimension * kRoundingsOfFactor * factor *
                                 unit_roundoff(Arithmetic::f64)};
    for (int k = 0; k < problem_.cost.dimension; ++k) bound = bound.followed_by(axis);
    return bound;
  }

 protected:
  [[nodiscard]] Vec evaluate(const Pairs& pairs, const Potential& potential) const override {
    monitor_.poll();
    monitor_.count_pairs(separable_pairs(pairs.rows, pairs.columns));
    return softmin_by_axes(pairs.rows, pairs.columns, potential, settings_.epsilon,
                           settings_.arithmetic);
  }
};

}  // namespace

Vec separable_means(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                    const Vec& values, int width) {
  const auto softmin = [&](const Vec& of) {
    return softmin_by_axes(rows, columns, of, epsilon, Arithmetic::f64);
  };
  return tilted_means({Onto::source, rows, columns}, potential, epsilon, {values, width}, softmin)
      .means;
}

OperatorPtr separable_operator(const OperatorContext& context) {
  return std::make_unique<SeparableOperator>(context);
}

}  // namespace sower
