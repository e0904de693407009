#pragma once

// Where a measure lies and how wide it is, in terms that outliers do not move.

#include "host/defaults/point_set.hpp"

namespace sower {

struct Outline {
  /// Its weights sum to 1.
  PointSet bulk;
  /// Points far outside the bulk, with their shares of the whole. Empty where they are too light
  /// to matter.
  PointSet tail;
  /// Of the bulk.
  Eigen::RowVectorXd mean;
  Eigen::RowVectorXd variances;

  explicit Outline(const PointSet& set);
};

/// The weights sum to 1.
Eigen::MatrixXd covariance_of(const PointSet& set);

/// About the deviation of the narrowest bumps or strokes that hold a fair part of the mass, and at
/// most that of the whole.
double bump_width(const Outline& outline);

}  // namespace sower
