#pragma once

// A mixture's components, from labels or from a matrix.

#include "host/intake/given.hpp"
#include "host/problem/mixing.hpp"

namespace sower {

struct Classes {
  std::vector<std::string> names;
  std::shared_ptr<const Mixing> mixing;
  /// Of the class prior's sum as given.
  double log_prior_total = 0;
};

Classes take_classes(const Given& given, const Vec& support_weights);

}  // namespace sower
