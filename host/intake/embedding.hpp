#pragma once

#include "host/core/message.hpp"
#include "host/core/ranks.hpp"

#include <sower/cost.hpp>

#include <string>

namespace sower {

/// From the caller's coordinates to those in which kernels evaluate a metric.
class Embedding {
 public:
  /// `scales`, if any, multiply the coordinates: one for each, or a lower triangle.
  Embedding(Metric metric, int given_dimension, std::vector<double> scales = {});

  [[nodiscard]] kernels::CostView cost() const;
  [[nodiscard]] bool is_geographic() const { return metric_ == Metric::haversine; }
  /// Whether it does no more than subtract centre().
  [[nodiscard]] bool is_shift() const;
  [[nodiscard]] const std::vector<double>& centre() const { return centre_; }

  /// The first stage: onto the sphere, for a metric of directions.
  [[nodiscard]] Vec project(Vec points, const FieldName& name) const;
  /// At the mean of projected points. It is taken in doubles, so that floats see only the
  /// differences between points.
  void fix_centre(const Vec& points, const Vec& weights, const Ranks& ranks);
  /// Goes back to 0 in each coordinate where a far value has drawn the mean over `reach` of the
  /// units away from other points, which would lose their digits in the subtraction.
  void keep_digits(const Vec& points, std::span<const double> units, double reach,
                   const Ranks& ranks);
  /// The second stage: less the centre, and times the scales.
  [[nodiscard]] Vec centred(Vec points) const;

  /// Undoes centred(), for one point.
  void restore(double* point) const;

  /// The chain rule: a gradient at an embedded point, as one at the `given` point.
  void pull_back(const double* given, const double* gradient, double* pulled) const;

 private:
  [[nodiscard]] bool mixes() const { return std::ssize(scales_) > dimension_; }
  /// For l <= k.
  [[nodiscard]] double scale(int k, int l) const;

  Metric metric_;
  int dimension_;
  std::vector<double> scales_;
  std::vector<double> centre_;
};

}  // namespace sower
