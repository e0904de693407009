#include "host/plans/blurred_objective.hpp"

#include "host/marginals/marginal.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// exp(r) - 1 - r
double beyond_tangent(double r) {
  constexpr double kReachOfTaylor = 1e-3;
  if (std::abs(r) > kReachOfTaylor) return std::expm1(r) - r;
  return r * r * (1.0 / 2 + r * (1.0 / 6 + r * (1.0 / 24 + r / 120)));
}

}  // namespace

bool is_blurred_transport(const Problem& problem) {
  return problem.marginal->is_fixed() && !problem.relaxes_source() &&
         problem.epsilon >= largest_cost(problem);
}

/// With r = (a + psi - C) / epsilon, the dual is the mean of C - epsilon (exp(r) - 1 - r) under
/// mu x nu. It is at its maximum, so the potentials' rounding counts only in the square.
void refine_blurred_objective(const Problem& problem, Fit& fit, Monitor& monitor) {
  constexpr Index kEntriesInRun = Index{1} << 16;
  const Cloud& source = problem.source;
  const Index columns = problem.support.count;
  const double epsilon = problem.epsilon;
  const std::vector<double> mu = source.weights.to_host();
  const std::vector<double> nu = problem.support.weights.to_host();
  const std::vector<double> a = fit.point.a.to_host();
  const std::vector<double> psi = fit.point.psi.to_host();
  const Index run = std::max<Index>(1, kEntriesInRun / columns);
  long double total = 0;
  double size = 0;
  for (Index first = 0; first < source.count; first += run) {
    monitor.poll();
    const Index rows = std::min(run, source.count - first);
    const std::vector<double> costs =
        tabulate_costs(problem.backend(), problem.cost,
                       source.side().slice(first, rows, source.dimension), problem.support.side())
            .to_host();
    monitor.count_pairs(std::ssize(costs));
    for (Index i = first; i < first + rows; ++i) {
      long double row = 0;
      for (Index j = 0; j < columns; ++j) {
        const double cost = costs[(i - first) * columns + j];
        row += nu[j] * (cost - epsilon * beyond_tangent((a[i] + psi[j] - cost) / epsilon));
        size += mu[i] * nu[j] * std::abs(cost);
      }
      total += mu[i] * row;
    }
  }
  // Each coordinate's, the weights' and the terms' own.
  const double roundings = 2 * problem.cost.dimension + 32;
  size = problem.ranks.mean(size) + cost_across(problem.cost, squared_radius_of(problem));
  // fit.error bounds KL(m | nu), and no pair is more than exp(2) from the product's.
  const double from_residual = std::exp(4.0) * epsilon * fit.error;
  const double error = roundings * 0x1p-53 * size + from_residual;
  if (!(error < fit.objective_error)) return;
  fit.objective = problem.ranks.mean(static_cast<double>(total));
  fit.objective_error = error;
}

}  // namespace sower
