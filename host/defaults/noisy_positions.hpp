#pragma once

#include "host/defaults/point_set.hpp"
#include "host/problem/noise_cost.hpp"

namespace sower {

/// A deconvolution's observations, in coordinates where any noise is about Gaussian along the axes.
class NoisyPositions {
 public:
  /// Refuses noise that does not fit the data.
  NoisyPositions(Backend& backend, const Given& given, PointSet data);

  /// A support for a smooth law. It has every exact observation.
  [[nodiscard]] PointRows grid(const Warn& warn) const;
  [[nodiscard]] PointRows first_release_grid() const;

 private:
  void whiten(const std::vector<double>& triangle);
  void blur_exact_rows();
  [[nodiscard]] PointRows values_at(PointRows positions) const;

  PointSet data_;
  PointRows sigmas_;
  CountFamily family_;
  std::vector<Index> exact_rows_;
  /// For one covariance: what was subtracted, and the triangle that then multiplied each point.
  Eigen::RowVectorXd origin_;
  Eigen::MatrixXd whitening_;
};

}  // namespace sower
