#include "tests/bounds/exact.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace sower::tests {
namespace {

Wide wide_cost(CostKind kind, const double* x, const double* y, int dimension) {
  Wide total = 0;
  for (int k = 0; k < dimension; ++k) {
    const Wide apart = Wide{x[k]} - y[k];
    total += kind == CostKind::manhattan ? std::abs(apart) : apart * apart;
  }
  return kind == CostKind::euclidean ? std::sqrt(total) : total;
}

Wides times(const WideTable& table, const Wides& values) {
  Wides product;
  for (const Wides& row : table)
    product.push_back(std::inner_product(row.begin(), row.end(), values.begin(), Wide{0}));
  return product;
}

}  // namespace

Posed::Posed(const Request& request) : intake(take_in(*backend, request.given)) {
  problem.epsilon = request.epsilon.value();
  problem.eta = request.given.task == Task::transport ? kInfinity : request.eta.value();
}

Vec Posed::vec(const Wides& values) const {
  return Vec::from_host(*backend, std::vector<double>(values.begin(), values.end()));
}

Matrix stretched(const Matrix& points, double scale, double shift) {
  Table rows = rows_of(points);
  for (std::vector<double>& row : rows) {
    for (double& value : row) value = scale * value + shift;
  }
  return rows;
}

Matrix in_two_heaps(const Matrix& points, double distance) {
  Table rows = rows_of(points);
  for (std::size_t i = 0; i < rows.size(); i += 2) {
    for (double& value : rows[i]) value += distance;
  }
  return rows;
}

WideTable wide_costs(const kernels::CostView& cost, const Cloud& rows, const Cloud& columns) {
  const int dimension = cost.dimension;
  const double* x = rows.points.data();
  const double* y = columns.points.data();
  WideTable costs(rows.count, Wides(columns.count, HUGE_VALL));
  for (Index k = 0; k < rows.group_count(); ++k) {
    for (Index i = rows.group_start(k); i < rows.group_start(k + 1); ++i) {
      for (Index j = columns.group_start(k); j < columns.group_start(k + 1); ++j) {
        costs[i][j] = cost.has_geometry()
                          ? wide_cost(cost.kind, x + i * dimension, y + j * dimension, dimension)
                          : cost.entry(i, j);
      }
    }
  }
  return costs;
}

WideTable transposed(const WideTable& table) {
  WideTable columns(table.front().size());
  for (const Wides& row : table) {
    for (std::size_t j = 0; j < row.size(); ++j) columns[j].push_back(row[j]);
  }
  return columns;
}

Wides wide_softmin(const WideTable& costs, const Wides& weights, const Wides& potential,
                   Wide epsilon) {
  const std::size_t count = weights.size();
  Wides logs(count);
  for (std::size_t j = 0; j < count; ++j) logs[j] = std::log(weights[j]);
  Wides softmins;
  Wides exponents(count);
  for (const Wides& row : costs) {
    Wide highest = -HUGE_VALL;
    for (std::size_t j = 0; j < count; ++j) {
      exponents[j] = logs[j] + (potential[j] - row[j]) / epsilon;
      highest = std::max(highest, exponents[j]);
    }
    Wide total = 0;
    for (const Wide exponent : exponents) {
      constexpr Wide kNegligible = -60;
      if (exponent - highest > kNegligible) total += std::exp(exponent - highest);
    }
    softmins.push_back(-epsilon * (highest + std::log(total)));
  }
  return softmins;
}

Wides tilted(const Wides& prior, const Wides& potential, Wide eta) {
  const Wide lowest = std::ranges::min(potential);
  Wides weights = prior;
  for (std::size_t j = 0; j < prior.size(); ++j)
    weights[j] *= std::exp((lowest - potential[j]) / eta);
  const Wide total = std::accumulate(weights.begin(), weights.end(), Wide{0});
  for (Wide& weight : weights) weight /= total;
  return weights;
}

double wide_kl(const Wides& p, const Wides& q) {
  Wide total = 0;
  for (std::size_t j = 0; j < p.size(); ++j) {
    if (p[j] < 1e-300L) {
      total += q[j];
      continue;
    }
    const Wide excess = (q[j] - p[j]) / p[j];
    const Wide log_ratio = std::abs(excess) < 0.5L ? std::log1p(excess) : std::log(q[j] / p[j]);
    total += p[j] * (excess - log_ratio);
  }
  return static_cast<double>(total);
}

double wide_distance(const Wides& x, const Wides& y) {
  Wide total = 0;
  for (std::size_t j = 0; j < x.size(); ++j) total += (x[j] - y[j]) * (x[j] - y[j]);
  return static_cast<double>(std::sqrt(total));
}

double root_mean_square(const Wides& weights, const Wides& values) {
  Wide total = 0;
  for (std::size_t j = 0; j < values.size(); ++j) total += weights[j] * values[j] * values[j];
  return static_cast<double>(std::sqrt(total));
}

WideSweep::WideSweep(const Problem& problem, const Wides& start) {
  const WideTable costs = wide_costs(problem.cost, problem.source, problem.support);
  const Wides prior = widened(problem.support.weights);
  start_nu = tilted(prior, start, problem.eta);
  Wides centred = start;
  for (Wide& value : centred) value -= start[0];
  a = wide_softmin(costs, start_nu, centred, problem.epsilon);
  psi = wide_softmin(transposed(costs), widened(problem.source.weights), a, problem.epsilon);
  nu = tilted(prior, psi, problem.eta);
  for (std::size_t j = 0; j < psi.size(); ++j)
    marginal.push_back(start_nu[j] * std::exp((centred[j] - psi[j]) / problem.epsilon));
}

Wides wide_mixed_answer(const Problem& problem, const WideTable& components) {
  const WideTable costs = wide_costs(problem.cost, problem.source, problem.support);
  const WideTable back = transposed(costs);
  const WideTable spread = transposed(components);
  const Wides mu = widened(problem.source.weights);
  const Wides prior(components.size(), 1);
  Wides psi(back.size());
  for (int sweep = 0; sweep < 1000000; ++sweep) {
    Wides w = tilted(prior, times(components, psi), problem.eta);
    const Wides a = wide_softmin(costs, times(spread, w), psi, problem.epsilon);
    Wides next = wide_softmin(back, mu, a, problem.epsilon);
    const Wide first = next[0];
    for (Wide& value : next) value -= first;
    if (wide_distance(next, psi) < 1e-13 * problem.epsilon) return w;
    psi = std::move(next);
  }
  throw std::runtime_error("the plain sweeps did not converge");
}

}  // namespace sower::tests
