#pragma once

// Points where a barycenter is likely to have mass, found without a solve.

#include "host/defaults/outline.hpp"

namespace sower {

/// A barycenter's inputs, without those whose theta is 0.
struct BarycenterInputs {
  std::vector<Outline> outlines;
  std::vector<double> theta;

  BarycenterInputs(const std::vector<PointSet>& sets, const std::vector<double>& all_theta);

  [[nodiscard]] Index width() const { return outlines[0].mean.size(); }
  /// The barycenter of the bulks' means, under one of the three flat metrics.
  [[nodiscard]] Eigen::RowVectorXd centre(Metric metric) const;
};

/// Where the squared cost takes the inputs' tails. Empty if they have none.
PointSet tail_points(const BarycenterInputs& inputs);

/// About `count` points, and those for the tails, weighted roughly as the barycenter is.
PointSet likely_points(const Given& given, std::vector<PointSet> sets, Index count);

}  // namespace sower
