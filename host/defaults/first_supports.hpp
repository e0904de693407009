#pragma once

// The supports that the first release chose. A checkpoint's fingerprint is of its support, so these
// must stay as they are, to the last bit.

#include "host/defaults/point_set.hpp"

#include <array>

namespace sower {

/// By dimension.
inline constexpr std::array<double, 3> kStepsPerSigma{16, 4, 2};

/// A grid over the box around the observations, by the least sigma. It is still the choice wherever
/// it is fine enough. The sigmas have one row, or one for each observation.
struct BoxGrid {
  std::vector<std::vector<double>> axes;
  /// Along the axis where they are fewest.
  double steps_per_sigma = kInfinity;

  BoxGrid(const PointSet& data, const PointRows& sigmas);
};

PointRows first_deconvolution_support(const PointSet& data, const PointRows& sigmas);
/// Of inputs that do not share their points.
PointRows first_barycenter_support(const Given& given, const std::vector<PointSet>& inputs);

}  // namespace sower
