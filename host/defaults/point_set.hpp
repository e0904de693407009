#pragma once

// Weighted points on the host, where the defaults are worked out.

#include "host/core/vectors.hpp"
#include "host/intake/given.hpp"

#include <Eigen/Core>

#include <vector>

namespace sower {

using PointRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

struct PointSet {
  PointRows points;
  Eigen::VectorXd weights;

  [[nodiscard]] Index count() const { return points.rows(); }
  [[nodiscard]] Index width() const { return points.cols(); }
  /// With their weights as they are.
  [[nodiscard]] PointSet rows(const std::vector<Index>& picks) const;
  void append(const PointSet& more);
};

PointRows point_rows(const std::vector<double>& values, Index width);
PointRows rows_at(const PointRows& points, const std::vector<Index>& picks);
Matrix as_matrix(const PointRows& points);
PointSet as_point_set(const std::vector<double>& points, const std::vector<double>& weights);

/// Each source, checked, with weights that sum to 1.
std::vector<PointSet> read_sources(Backend& backend, const Given& given);
bool share_their_points(const std::vector<PointSet>& sets);

/// The rows of `count` stratified draws, ascending. They are the same at every call.
std::vector<Index> stratified_rows(const Eigen::VectorXd& law, Index count);
/// The points that have weight, if they are at most `count`. Otherwise the distinct ones among that
/// many draws by `law`, weighted to stand for the whole.
PointSet thinned(const PointSet& set, Index count, const Eigen::VectorXd& law);
inline PointSet thinned(const PointSet& set, Index count) {
  return thinned(set, count, set.weights);
}

Eigen::RowVectorXd column_medians(const PointRows& values);

/// One point, if the two ends are equal.
std::vector<double> evenly_spaced(double low, double high, Index count);
/// Nested loops, the last coordinate innermost.
PointRows grid_of(const std::vector<std::vector<double>>& axes);

/// The rows as a grid has them, so that a density on a line can be drawn from them.
std::vector<Index> grid_order(const PointRows& points);

/// Beyond this, a support is made from the data's points.
inline constexpr Index kMostOwnGridDimensions = 3;
inline constexpr Index kMostSampledPoints = 4096;

}  // namespace sower
