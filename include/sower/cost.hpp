#pragma once

#include <sower/arrays.hpp>

#include <cstdint>
#include <memory>
#include <variant>

namespace sower {

enum class Metric : std::uint8_t {
  sqeuclidean,  ///< |x - y|^2, with no factor 1/2
  euclidean,
  manhattan,
  cosine,     ///< 1 - cos(x, y)
  haversine,  ///< kilometres between (latitude, longitude) pairs in degrees
};

/// Rows are the source and columns the support. +infinity forbids a pair, and so does a finite
/// marker that is vastly above the other costs. A solve copies a view, and shares any other Matrix.
struct CostMatrix {
  Matrix values{};
};

namespace detail {
class CostFunctor;
}

/// A caller's own cost: see custom_cost() in <sower/custom_cost.hpp>.
struct CustomCost {
  std::shared_ptr<const detail::CostFunctor> functor{};
};

using Cost = std::variant<Metric, CostMatrix, CustomCost>;

}  // namespace sower
