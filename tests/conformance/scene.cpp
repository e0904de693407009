#include "tests/conformance/scene.hpp"

#include "host/core/text.hpp"

namespace sower::tests {
namespace {

Measure places(std::size_t count, Random& random) {
  std::vector<double> degrees;
  for (std::size_t i = 0; i < count; ++i) {
    degrees.push_back(180 * random.uniform() - 90);
    degrees.push_back(360 * random.uniform() - 180);
  }
  return {{std::move(degrees), 2}};
}

template <class Real>
Scene matrix_scene(std::size_t rows, std::size_t columns, double shift) {
  std::vector<Real> costs;
  costs.reserve(rows * columns);
  for (std::size_t entry = 0; entry < rows * columns; ++entry) {
    costs.push_back(static_cast<Real>(shift + index_cost(static_cast<Index>(entry / columns),
                                                         static_cast<Index>(entry % columns))));
  }
  return {text("a matrix of ", sizeof(Real), "-byte entries, ", rows, " x ", columns),
          {},
          {},
          CostMatrix{{std::move(costs), static_cast<Index>(columns)}}};
}

}  // namespace

Scene metric_scene(Metric metric, int dimension, std::size_t rows, std::size_t columns) {
  Random random(rows + 7 * columns);
  const std::string name =
      text("metric ", static_cast<int>(metric), ", d = ", dimension, ", ", rows, " x ", columns);
  if (metric == Metric::haversine) {
    return {name, places(rows, random), places(columns, random), metric, 500};
  }
  return {name, random_measure(rows, dimension, random), random_measure(columns, dimension, random),
          metric, 0.02 * dimension};
}

std::vector<Scene> scenes(std::size_t rows, std::size_t columns) {
  std::vector<Scene> all;
  for (const int dimension : {1, 2, 3, 4, 9}) {
    all.push_back(metric_scene(Metric::sqeuclidean, dimension, rows, columns));
  }
  for (const int dimension : {3, 11}) {
    all.push_back(metric_scene(Metric::euclidean, dimension, rows, columns));
    all.push_back(metric_scene(Metric::manhattan, dimension, rows, columns));
  }
  all.push_back(metric_scene(Metric::haversine, 2, rows, columns));
  all.push_back(matrix_scene<float>(rows, columns, 0));
  all.push_back(matrix_scene<double>(rows, columns, -0.01));
  Scene& by_points = all.emplace_back(metric_scene(Metric::sqeuclidean, 2, rows, columns));
  by_points.name += ", as a functor";
  by_points.cost = squared_distance_functor();
  all.push_back({text("a functor of indices, ", rows, " x ", columns),
                 {.weights = Weights::uniform(static_cast<Index>(rows))},
                 {.weights = Weights::uniform(static_cast<Index>(columns))},
                 index_functor()});
  return all;
}

testing::AssertionResult agree(const std::vector<double>& found,
                               const std::vector<double>& expected, double tolerance) {
  if (found.size() != expected.size() || found.empty()) {
    return testing::AssertionFailure() << found.size() << " values for " << expected.size();
  }
  for (std::size_t k = 0; k < found.size(); ++k) {
    if (found[k] == expected[k] || std::abs(found[k] - expected[k]) <= tolerance) continue;
    return testing::AssertionFailure() << "value " << k << " is " << found[k] << ", not "
                                       << expected[k] << ": off by " << found[k] - expected[k];
  }
  return testing::AssertionSuccess();
}

}  // namespace sower::tests
