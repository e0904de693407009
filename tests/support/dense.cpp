#include "tests/support/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace sower::tests {
namespace {

using Real = long double;
using Point = std::vector<double>;

double dot(const Point& x, const Point& y) {
  return std::inner_product(x.begin(), x.end(), y.begin(), 0.0);
}

double great_circle_km(const Point& x, const Point& y) {
  constexpr double kRadians = std::numbers::pi / 180;
  const auto haversine = [](double degrees) {
    return std::pow(std::sin(degrees * kRadians / 2), 2);
  };
  const double h = haversine(x[0] - y[0]) +
                   std::cos(x[0] * kRadians) * std::cos(y[0] * kRadians) * haversine(x[1] - y[1]);
  return 2 * 6371.0088 * std::asin(std::sqrt(std::min(h, 1.0)));
}

double cost_between(const Point& x, const Point& y, Metric metric) {
  if (metric == Metric::haversine) return great_circle_km(x, y);
  if (metric == Metric::cosine) return 1 - dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
  double total = 0;
  for (std::size_t k = 0; k < x.size(); ++k) {
    total += metric == Metric::manhattan ? std::abs(x[k] - y[k]) : std::pow(x[k] - y[k], 2);
  }
  return metric == Metric::euclidean ? std::sqrt(total) : total;
}

template <class Exponent>
Real log_sum_exp(std::size_t count, const Exponent& exponent) {
  Real largest = -HUGE_VALL;
  for (std::size_t k = 0; k < count; ++k) largest = std::max(largest, exponent(k));
  if (std::isinf(largest)) return largest;
  Real sum = 0;
  for (std::size_t k = 0; k < count; ++k)
    sum += std::exp(static_cast<double>(exponent(k) - largest));
  return largest + std::log(sum);
}

std::vector<Real> logs_of(const std::vector<double>& values) {
  std::vector<Real> logs(values.size());
  std::ranges::transform(values, logs.begin(), [](Real x) { return std::log(x); });
  return logs;
}

ObjectiveParts parts_of(const DenseAnswer& answer, const Table& costs,
                        const std::vector<double>& mu, const std::vector<double>& beta) {
  ObjectiveParts parts;
  for (std::size_t j = 0; j < beta.size(); ++j) {
    const double nu = answer.weights[j];
    // In this form the masses' rounding cancels, which a large eta would magnify.
    const Real ratio_term = nu > 0 ? nu * std::log(Real{nu} / beta[j]) : 0;
    parts.prior_kl += static_cast<double>(ratio_term - nu + beta[j]);
    for (std::size_t i = 0; i < mu.size(); ++i) {
      const double mass = answer.plan[i][j];
      if (mass < 1e-300) continue;
      parts.transport_cost += mass * costs[i][j];
      parts.plan_kl += mass * std::log(mass / mu[i] / nu);
    }
  }
  return parts;
}

}  // namespace

Table rows_of(const Matrix& matrix) {
  Table rows(matrix.rows(), std::vector<double>(matrix.columns()));
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for (std::int64_t k = 0; k < matrix.columns(); ++k) rows[i][k] = matrix(i, k);
  }
  return rows;
}

Table cost_table(const Matrix& source, const Matrix& support, Metric metric) {
  const Table columns = rows_of(support);
  Table costs;
  for (const Point& x : rows_of(source)) {
    std::vector<double>& row = costs.emplace_back();
    for (const Point& y : columns) row.push_back(cost_between(x, y, metric));
  }
  return costs;
}

std::vector<double> normalised(const Weights& weights, std::size_t count) {
  std::vector<double> values(count, 1);
  for (std::size_t i = 0; i < count && weights.values().columns() > 0; ++i) {
    values[i] = weights.values()(static_cast<std::int64_t>(i), 0);
  }
  const double total = std::accumulate(values.begin(), values.end(), 0.0);
  for (double& value : values) value /= total;
  return values;
}

Table plan_of(const Potentials& potentials, const Table& costs, const std::vector<double>& mu,
              const std::vector<double>& beta, double epsilon) {
  const std::vector<Real> log_beta = logs_of(beta);
  Table plan(mu.size(), std::vector<double>(beta.size()));
  for (std::size_t i = 0; i < mu.size(); ++i) {
    const auto exponent = [&](std::size_t j) {
      return log_beta[j] + (Real{potentials.b[j]} - costs[i][j]) / epsilon;
    };
    const Real total = log_sum_exp(beta.size(), exponent);
    for (std::size_t j = 0; j < beta.size() && mu[i] > 0; ++j) {
      plan[i][j] = mu[i] * std::exp(static_cast<double>(exponent(j) - total));
    }
  }
  return plan;
}

std::vector<double> column_sums(const Table& table) {
  std::vector<double> sums(table.front().size());
  for (const std::vector<double>& row : table) {
    std::ranges::transform(sums, row, sums.begin(), std::plus<>());
  }
  return sums;
}

DenseAnswer solve_densely(const Table& costs, const std::vector<double>& mu,
                          const std::vector<double>& beta, double epsilon, double eta) {
  const std::vector<Real> log_mu = logs_of(mu);
  const std::vector<Real> log_beta = logs_of(beta);
  const Real damping = std::min(1.0, eta / epsilon);
  std::vector<Real> a(mu.size());
  std::vector<Real> b(beta.size());
  Real change = 1;
  for (int sweep = 0; change > 1e-13L * epsilon; ++sweep) {
    if (sweep == 1000000) throw std::runtime_error("the dense oracle did not converge");
    for (std::size_t i = 0; i < a.size(); ++i) {
      a[i] = -epsilon * log_sum_exp(b.size(), [&](std::size_t j) {
        return log_beta[j] + (b[j] - costs[i][j]) / epsilon;
      });
    }
    // Up to a constant, which the next rows absorb.
    Real lowest = HUGE_VALL;
    Real highest = -HUGE_VALL;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const Real psi = -epsilon * log_sum_exp(a.size(), [&](std::size_t i) {
        return mu[i] > 0 ? log_mu[i] + (a[i] - costs[i][j]) / epsilon : -HUGE_VALL;
      });
      if (std::isinf(psi)) continue;
      const Real step = damping * ((1 - Real{epsilon} / eta) * psi - b[j]);
      b[j] += step;
      lowest = std::min(lowest, step);
      highest = std::max(highest, step);
    }
    change = highest - lowest;
  }
  DenseAnswer answer;
  answer.plan = plan_of({{}, {b.begin(), b.end()}}, costs, mu, beta, epsilon);
  answer.weights = column_sums(answer.plan);
  answer.parts = parts_of(answer, costs, mu, beta);
  answer.objective = answer.parts.transport_cost + epsilon * answer.parts.plan_kl +
                     (std::isinf(eta) ? 0 : eta * answer.parts.prior_kl);
  return answer;
}

DenseAnswer solve_densely(const EstimateProblem& problem) {
  const auto* matrix = std::get_if<CostMatrix>(&problem.cost);
  const Table costs = matrix != nullptr ? rows_of(matrix->values)
                                        : cost_table(problem.source.points, problem.prior.points,
                                                     std::get<Metric>(problem.cost));
  return solve_densely(costs, normalised(problem.source.weights, costs.size()),
                       normalised(problem.prior.weights, costs.front().size()),
                       problem.epsilon.value(), problem.eta.value());
}

double l1_distance(const std::vector<double>& x, const std::vector<double>& y) {
  if (x.size() != y.size()) return HUGE_VAL;
  double total = 0;
  for (std::size_t k = 0; k < x.size(); ++k) total += std::abs(x[k] - y[k]);
  return total;
}

double l1_distance(const Table& x, const Table& y) {
  double total = x.size() == y.size() ? 0 : HUGE_VAL;
  for (std::size_t i = 0; i < std::min(x.size(), y.size()); ++i) total += l1_distance(x[i], y[i]);
  return total;
}

}  // namespace sower::tests
