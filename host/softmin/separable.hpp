#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// The means of SoftminOperator::means() between two grids, in doubles. A mean of positive values
/// is a ratio of two softmins, so it is as separable as they are.
Vec separable_means(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                    const Vec& values, int width);

}  // namespace sower
