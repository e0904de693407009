#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// Every cost of a metric or a functor, computed once in doubles.
class StoredCosts {
 public:
  explicit StoredCosts(const OperatorContext& context);

  [[nodiscard]] static double bytes_for(const Problem& problem);
  /// For each entry, in a sweep.
  [[nodiscard]] static double seconds_to_read(const kernels::Capabilities& device);

  /// The same problem, with the matrix for its cost.
  [[nodiscard]] const Problem& problem() const { return tabulated_; }
  /// Whether they round as the product form does.
  [[nodiscard]] bool as_product() const { return as_product_; }

 private:
  bool as_product_;
  Vec costs_;
  Problem tabulated_;
};

/// Whether the costs that are stored at these settings would round as the product form does.
bool stores_products(const Problem& problem, const PassSettings& settings);

}  // namespace sower
