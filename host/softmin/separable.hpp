#pragma once

#include "host/softmin/operator.hpp"

namespace sower {

/// The means of SoftminOperator::means() between two grids, in doubles.
Vec separable_means(const Cloud& rows, const Cloud& columns, const Vec& potential, double epsilon,
                    const Vec& values, int width);

}  // namespace sower
