#pragma once

#include <sower/arrays.hpp>

#include <cstdint>
#include <memory>
#include <variant>

namespace sower {

/// The built-in costs between two points x and y.
enum class Metric : std::uint8_t {
  sqeuclidean,  ///< `|x - y|^2`, with no factor 1/2
  euclidean,    ///< `|x - y|`, the length of the straight line
  manhattan,    ///< the sum of `|x_k - y_k|` over the coordinates
  cosine,       ///< 1 - cos(x, y)
  haversine,    ///< kilometres between (latitude, longitude) pairs in degrees
};

/// A cost that is given for every pair. Rows are the source and columns the support. +infinity
/// forbids a pair, and so does a finite marker that is vastly above the other costs. A solve copies
/// a view, and shares any other Matrix.
struct CostMatrix {
  /// Entry (i, j) is the cost between source point i and support point j.
  Matrix values{};
};

namespace detail {
class CostFunctor;
}

/// A caller's own cost: see custom_cost() in `<sower/custom_cost.hpp>`.
struct CustomCost {
  /// The wrapped callable, which custom_cost() sets. Copies share it.
  std::shared_ptr<const detail::CostFunctor> functor{};
};

/// The price of moving a unit of mass from a source point to a support point.
using Cost = std::variant<Metric, CostMatrix, CustomCost>;

}  // namespace sower
