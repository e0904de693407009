#include "tests/support/fixtures.hpp"

#include <cstdlib>
#include <numeric>

namespace sower::tests {

std::filesystem::path data_file(const std::string& name) {
  const char* moved = std::getenv("SOWER_TEST_DATA");
  return std::filesystem::path(moved != nullptr ? moved : SOWER_TEST_DATA) / name;
}

Measure random_measure(std::size_t count, int dimension, Random& random) {
  std::vector<double> weights = problems::uniform_cube(count, 1, random);
  for (double& weight : weights) weight += 0.1;
  return {{problems::uniform_cube(count, dimension, random), dimension}, std::move(weights)};
}

EstimateProblem random_problem(std::size_t rows, std::size_t columns, int dimension, double epsilon,
                               double eta, std::uint64_t seed) {
  Random random(seed);
  return {.source = random_measure(rows, dimension, random),
          .prior = random_measure(columns, dimension, random),
          .epsilon = epsilon,
          .eta = eta};
}

Measure two_clusters(std::size_t count, std::size_t far, Random& random) {
  std::vector<double> points = problems::uniform_cube(count, 2, random);
  for (std::size_t i = 0; i < far; ++i) points[2 * i] += 30;
  return {{std::move(points), 2}, std::vector(count, 1.0)};
}

EstimateProblem base_case() {
  const Matrix points{{0.0}, {1.0}};
  return {.source = {points, {0.8, 0.2}}, .prior = {points}, .epsilon = 0.5, .eta = 1};
}

TransportProblem as_transport(const EstimateProblem& problem) {
  return {problem.source, problem.prior, problem.cost, problem.epsilon};
}

Matrix grid_points(const std::vector<int>& shape) {
  const int count = std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<>());
  std::vector<double> points;
  for (int i = 0; i < count; ++i) {
    int stride = count;
    for (const int length : shape) {
      stride /= length;
      points.push_back((i / stride % length + 0.5) / length);  // NOLINT(bugprone-integer-division)
    }
  }
  return {std::move(points), std::ssize(shape)};
}

}  // namespace sower::tests
