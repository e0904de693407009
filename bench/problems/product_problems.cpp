#include "bench/problems/product_problems.hpp"

#include <numeric>

namespace sower::problems {
namespace {

KnownProblem factor(int log_points, int dimension, double epsilon, double eta, Random& random) {
  const std::size_t count = std::size_t{1} << static_cast<unsigned>(log_points);
  const Measure source{{blobs(count, dimension, random), dimension}};
  const Measure prior{{uniform_cube(count, dimension, random), dimension}};
  return with_answer("a factor", {.source = source, .prior = prior, .epsilon = epsilon, .eta = eta},
                     1e-14);
}

/// Orthonormal rows, by Gram-Schmidt.
std::vector<std::vector<double>> rotation(int dimension, Random& random) {
  std::vector<std::vector<double>> rows;
  while (std::ssize(rows) < dimension) {
    std::vector<double> row(dimension);
    for (double& value : row) value = random.normal();
    for (const std::vector<double>& earlier : rows) {
      const double overlap = std::inner_product(row.begin(), row.end(), earlier.begin(), 0.0);
      for (int k = 0; k < dimension; ++k) row[k] -= overlap * earlier[k];
    }
    const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
    for (double& value : row) value /= length;
    rows.push_back(std::move(row));
  }
  return rows;
}

/// A factor's points under the rows of the rotation from `first` on.
std::vector<double> rotate(const Matrix& points, const std::vector<std::vector<double>>& turn,
                           std::int64_t first) {
  const std::int64_t dimension = std::ssize(turn);
  std::vector<double> rotated(points.rows() * dimension);
  for (std::int64_t i = 0; i < points.rows(); ++i) {
    for (std::int64_t k = 0; k < points.columns(); ++k) {
      for (std::int64_t c = 0; c < dimension; ++c) {
        rotated[i * dimension + c] += points(i, k) * turn[first + k][c];
      }
    }
  }
  return rotated;
}

Measure multiply(const Matrix& left, const Matrix& right,
                 const std::vector<std::vector<double>>& turn,
                 const std::vector<std::size_t>& order) {
  const std::size_t dimension = turn.size();
  const std::vector<double> first = rotate(left, turn, 0);
  const std::vector<double> second = rotate(right, turn, left.columns());
  const auto inner = static_cast<std::size_t>(right.rows());
  std::vector<double> points;
  points.reserve(order.size() * dimension);
  for (const std::size_t pair : order) {
    for (std::size_t k = 0; k < dimension; ++k) {
      points.push_back(first[pair / inner * dimension + k] + second[pair % inner * dimension + k]);
    }
  }
  return {{std::move(points), static_cast<std::int64_t>(dimension)}};
}

}  // namespace

KnownProblem product_problem(int log_points, int dimension, double epsilon, double eta,
                             std::uint64_t seed) {
  Random random(seed);
  const int left_dimension = (dimension + 1) / 2;
  const int left_log = dimension == 3 ? (3 * log_points + 2) / 5 : (log_points + 1) / 2;
  const KnownProblem left = factor(left_log, left_dimension, epsilon, eta, random);
  const KnownProblem right =
      factor(log_points - left_log, dimension - left_dimension, epsilon, eta, random);
  const auto turn = rotation(dimension, random);
  const std::size_t count = left.answer.size() * right.answer.size();

  KnownProblem product;
  product.name = "2^" + std::to_string(log_points) + " points, d = " + std::to_string(dimension);
  product.problem.epsilon = epsilon;
  product.problem.eta = eta;
  product.problem.source = multiply(left.problem.source.points, right.problem.source.points, turn,
                                    random.permutation(count));
  const std::vector<std::size_t> order = random.permutation(count);
  product.problem.prior =
      multiply(left.problem.prior.points, right.problem.prior.points, turn, order);
  product.answer.reserve(count);
  for (const std::size_t pair : order) {
    const std::size_t first = pair / right.answer.size();
    const std::size_t second = pair % right.answer.size();
    product.answer.push_back(left.answer[first] * right.answer[second]);
    if (!left.potential.empty())
      product.potential.push_back(left.potential[first] + right.potential[second]);
  }
  product.objective = left.objective + right.objective;
  return product;
}

}  // namespace sower::problems
