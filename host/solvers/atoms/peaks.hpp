#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

/// Climbs D from all the starts at once, and returns the distinct local maxima with log D as their
/// weights. Each is found to a few percent of its distance from 1, or to `resolution`, and what may
/// be left to gain is included.
PointSet climb_to_peaks(const Observed& observed, const Vec& a, const PointRows& starts,
                        double resolution);

/// A symmetric matrix with its eigenvalues made positive, and at least `least`.
Eigen::MatrixXd made_positive(const Eigen::MatrixXd& matrix, double least);

}  // namespace sower
