#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

/// Climbs D from all the starts at once, and returns the distinct local maxima with log D as their
/// weights, which include what may be left to gain. That is about `resolution` or, unless it goes
/// `to_the_top`, a few percent of a peak's distance from 1.
PointSet climb_to_peaks(const Observed& observed, const Vec& a, const PointRows& starts,
                        double resolution, bool to_the_top);

/// A symmetric matrix with its eigenvalues made positive, and at least `least`.
Eigen::MatrixXd made_positive(const Eigen::MatrixXd& matrix, double least);

}  // namespace sower
