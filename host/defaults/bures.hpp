#pragma once

// The barycenter of Gaussians, and the linear maps onto it.

#include "host/defaults/point_set.hpp"

namespace sower {

/// The centred Gaussian barycenter of Gaussians with the sets' covariances. In very many dimensions
/// it takes each coordinate alone.
class BuresBarycenter {
 public:
  /// Each set's weights sum to 1, as theta does.
  BuresBarycenter(const std::vector<const PointSet*>& sets, const std::vector<double>& theta);

  /// Offsets from the mean of `set`, under the map that takes its Gaussian to this one.
  [[nodiscard]] PointRows carry(const PointSet& set, const PointRows& offsets) const;

 private:
  /// The covariance is this times its transpose; or it is one column of deviations.
  Eigen::MatrixXd root_;
};

/// The least variance in a direction in which there is any.
double least_variance(const PointSet& set);

}  // namespace sower
