#pragma once

#include "host/defaults/point_set.hpp"
#include "host/intake/noise.hpp"

namespace sower {

/// Points near which the maximum-likelihood law must have its atoms.
PointRows deconvolution_support(const PointSet& data, const Noise& noise, const Warn& warn);

}  // namespace sower
