#pragma once

// An oracle that shares no code with the library: stored costs, and plain sweeps in long double.

#include <sower/sower.hpp>

#include <vector>

namespace sower::tests {

using Table = std::vector<std::vector<double>>;

Table rows_of(const Matrix& matrix);
/// From the textbook formula of each metric.
Table cost_table(const Matrix& source, const Matrix& support, Metric metric = Metric::sqeuclidean);
std::vector<double> normalised(const Weights& weights, std::size_t count);

struct DenseAnswer {
  std::vector<double> weights;
  Table plan;
  double objective = 0;
  ObjectiveParts parts;
};

/// An infinite eta gives transport.
DenseAnswer solve_densely(const Table& costs, const std::vector<double>& mu,
                          const std::vector<double>& beta, double epsilon, double eta);
/// For a Metric or a CostMatrix.
DenseAnswer solve_densely(const EstimateProblem& problem);

/// The plan of a solution's potentials, each row scaled to its source weight.
Table plan_of(const Potentials& potentials, const Table& costs, const std::vector<double>& mu,
              const std::vector<double>& beta, double epsilon);
std::vector<double> column_sums(const Table& table);

double l1_distance(const Table& x, const Table& y);
double l1_distance(const std::vector<double>& x, const std::vector<double>& y);

}  // namespace sower::tests
