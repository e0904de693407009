#pragma once

// A mean of positive values is a ratio of two softmins. So an operator that has only softmins has
// means too, under the very kernel that those use.

#include "host/softmin/operator.hpp"

namespace sower {

/// From the columns' potential, with its log-weights, to the rows' softmins. It is in doubles.
using SoftminOf = std::function<Vec(const Vec&)>;

int passes_for_tilted_means(const Pairs& pairs, const Averaged& what);

/// An entropy needs the squared cost.
RowMeans tilted_means(const Pairs& pairs, const Potential& potential, double epsilon,
                      const Averaged& what, const SoftminOf& softmin);

}  // namespace sower
