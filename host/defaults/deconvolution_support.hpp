#pragma once

#include "host/defaults/point_set.hpp"

namespace sower {

/// Points near which the law must have its mass. The sigmas are positive, and have one row, or one
/// for each observation.
PointRows deconvolution_support(const PointSet& data, const PointRows& sigmas, const Warn& warn);

}  // namespace sower
