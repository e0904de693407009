#include "host/defaults/noisy_positions.hpp"

#include "host/defaults/deconvolution_support.hpp"
#include "host/defaults/first_supports.hpp"
#include "host/intake/noise.hpp"

#include <algorithm>

namespace sower {

NoisyPositions::NoisyPositions(Backend& backend, const Given& given, PointSet data)
    : data_(std::move(data)) {
  const auto dimension = static_cast<int>(data_.width());
  const Vec points =
      Vec::from_host(backend, {data_.points.data(), static_cast<std::size_t>(data_.points.size())});
  const NoiseModel noise(backend, given.noise.value(),
                         {points, data_.count(), dimension, given.source_name(0).member("points"),
                          name_of(*given.noise)});
  family_ = noise.family();
  sigmas_ = point_rows(noise.terms().sigmas, dimension);
  if (family_ != CountFamily::none) data_.points = point_rows(noise.terms().centres, 1);
  if (noise.is_metric() && noise.kind() == kernels::NoiseKind::correlated)
    whiten(noise.whitening());
  if (dimension == 1 && noise.kind() != kernels::NoiseKind::gaussian) {
    // Exposures vary widely. A line has 16 steps a sigma, and the sharpest rows can do with 4.
    constexpr double kMostBlur = 4;
    sigmas_ = sigmas_.cwiseMax((kMostBlur * sigmas_).cwiseMin(column_medians(sigmas_)[0]));
  }
  if ((sigmas_.array() == 0).any()) blur_exact_rows();
}

void NoisyPositions::whiten(const std::vector<double>& triangle) {
  whitening_.setZero(data_.width(), data_.width());
  for (int k = 0; k < data_.width(); ++k) {
    for (int l = 0; l <= k; ++l) whitening_(k, l) = triangle[kernels::triangle_entry(k, l)];
  }
  origin_ = column_medians(data_.points);
  for (Index i = 0; i < data_.count(); ++i) {
    const Eigen::VectorXd offset = (data_.points.row(i) - origin_).transpose();
    data_.points.row(i) = whitening_ * offset;
  }
  sigmas_.setConstant(1 / std::sqrt(2.0));
}

/// They take the least sigma that there is, or else the data's extent.
void NoisyPositions::blur_exact_rows() {
  for (Index i = 0; i < data_.count(); ++i) {
    if (data_.weights[i] > 0 && (sigmas_.row(i % sigmas_.rows()).array() == 0).any())
      exact_rows_.push_back(i);
  }
  for (Index k = 0; k < data_.width(); ++k) {
    double least = 1 + data_.points.col(k).maxCoeff() - data_.points.col(k).minCoeff();
    for (const double sigma : sigmas_.col(k)) least = sigma > 0 ? std::min(least, sigma) : least;
    for (double& sigma : sigmas_.col(k)) sigma = sigma > 0 ? sigma : least;
  }
}

PointRows NoisyPositions::values_at(PointRows positions) const {
  for (Index j = 0; j < positions.rows(); ++j) {
    if (family_ != CountFamily::none)
      positions(j, 0) = value_at(family_, std::clamp(positions(j, 0), 0.0, last_position(family_)));
    if (whitening_.size() == 0) continue;
    Eigen::VectorXd offset = positions.row(j).transpose();
    whitening_.triangularView<Eigen::Lower>().solveInPlace(offset);
    positions.row(j) = origin_ + offset.transpose();
  }
  return positions;
}

PointRows NoisyPositions::grid(const Warn& warn) const {
  PointSet all = data_.rows(exact_rows_);
  // Where every row is exact in some coordinate, no point of a grid would explain any.
  if (all.count() < (data_.weights.array() > 0).count()) {
    PointRows points = values_at(deconvolution_support(data_, sigmas_, warn));
    if (exact_rows_.empty() && family_ == CountFamily::none) return points;
    all.append({points, Eigen::VectorXd::Zero(points.rows())});
  }
  std::vector<Index> order = grid_order(all.points);
  const auto equal = [&all](Index a, Index b) { return all.points.row(a) == all.points.row(b); };
  order.erase(std::ranges::unique(order, equal).begin(), order.end());
  return rows_at(all.points, order);
}

PointRows NoisyPositions::first_release_grid() const {
  return values_at(first_deconvolution_support(data_, sigmas_));
}

}  // namespace sower
