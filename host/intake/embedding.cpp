#include "host/intake/embedding.hpp"

#include "host/core/text.hpp"

#include <numeric>

namespace sower {

using kernels::CostKind;

Embedding::Embedding(Metric metric, int given_dimension, std::vector<double> scales)
    : metric_(metric), dimension_(given_dimension), scales_(std::move(scales)) {}

kernels::CostView Embedding::cost() const {
  switch (metric_) {
    case Metric::sqeuclidean:
    case Metric::cosine: return {CostKind::squared, dimension_};
    case Metric::euclidean: return {CostKind::euclidean, dimension_};
    case Metric::manhattan: return {CostKind::manhattan, dimension_};
    case Metric::haversine: return {CostKind::arc, 3};
  }
  refuse(FieldName("cost"), " is ", static_cast<int>(metric_), ", which is not a Metric");
}

bool Embedding::is_shift() const {
  return metric_ != Metric::cosine && !is_geographic() && scales_.empty();
}

Vec Embedding::project(Vec points, const FieldName& name) const {
  Backend& backend = points.backend();
  const Index count = points.size() / dimension_;
  if (is_geographic()) {
    Vec placed(backend, 3 * count);
    backend.for_each(count, kernels::PlaceOnSphere{points.data(), placed.data()});
    return placed;
  }
  if (metric_ == Metric::cosine) {
    backend.for_each(count, kernels::ScaleForCosine{points.data(), dimension_});
    const double zero =
        backend.reduce_one(count, kernels::FirstOutside{{}, {points.data()}, dimension_, -1, 1});
    if (!std::isinf(zero)) {
      refuse(name.row(static_cast<Index>(-zero)),
             " is the zero vector, which has no cosine distance");
    }
  }
  return points;
}

void Embedding::fix_centre(const Vec& points, const Vec& weights, const Ranks& ranks) {
  if (!is_geographic()) centre_ = ranks.mean(weighted_sums(weights, points, dimension_));
}

void Embedding::keep_digits(const Vec& points, std::span<const double> units, double reach,
                            const Ranks& ranks) {
  std::vector<double> values;
  for (int k = 0; k < dimension_; ++k) {
    if (std::abs(centre_[k]) <= reach * units[k]) continue;
    if (values.empty()) values = points.to_host();
    // A point within a few times the centre's size loses no more than its own rounding.
    constexpr double kSmallShare = 0.25;
    bool loses = false;
    for (std::size_t entry = k; entry < values.size() && ranks.share() > 0; entry += dimension_)
      loses = loses || std::abs(values[entry]) < kSmallShare * std::abs(centre_[k]);
    if (ranks.any(loses)) centre_[k] = 0;
  }
}

Vec Embedding::centred(Vec points) const {
  if (is_geographic()) return points;
  Backend& backend = points.backend();
  const Index count = points.size() / dimension_;
  const Vec centre = Vec::from_host(backend, centre_);
  backend.for_each(count, kernels::Centre{points.data(), centre.data(), dimension_});
  if (!scales_.empty()) {
    const Vec scales = Vec::from_host(backend, scales_);
    if (mixes()) {
      backend.for_each(count, kernels::WhitenPoints{points.data(), scales.data(), dimension_});
    } else {
      backend.for_each(count, kernels::ScaleCoordinates{points.data(), scales.data(), dimension_});
    }
  }
  return points;
}

double Embedding::scale(int k, int l) const {
  if (mixes()) return scales_[kernels::triangle_entry(k, l)];
  return k != l ? 0 : scales_.empty() ? 1 : scales_[k];
}

void Embedding::restore(double* point) const {
  for (int k = 0; k < dimension_; ++k) {
    for (int l = 0; mixes() && l < k; ++l) point[k] -= scale(k, l) * point[l];
    point[k] /= scale(k, k);
  }
  for (int k = 0; k < dimension_; ++k) point[k] += centre_[k];
}

void Embedding::pull_back(const double* given, const double* gradient, double* pulled) const {
  if (is_geographic()) {
    constexpr double kRadians = kernels::kPi / 180;
    const double latitude = given[0] * kRadians;
    const double longitude = given[1] * kRadians;
    const double outward = gradient[0] * std::cos(longitude) + gradient[1] * std::sin(longitude);
    const double eastward = gradient[1] * std::cos(longitude) - gradient[0] * std::sin(longitude);
    pulled[0] = kRadians * (gradient[2] * std::cos(latitude) - outward * std::sin(latitude));
    pulled[1] = kRadians * eastward * std::cos(latitude);
  } else if (metric_ == Metric::cosine) {
    double length = 0;
    for (int k = 0; k < dimension_; ++k) length = std::hypot(length, given[k]);
    const double along = std::inner_product(given, given + dimension_, gradient, 0.0) / length;
    for (int k = 0; k < dimension_; ++k) {
      pulled[k] = (gradient[k] - along * given[k] / length) / (std::sqrt(2.0) * length);
    }
  } else {
    for (int k = 0; k < dimension_; ++k) {
      pulled[k] = gradient[k] * scale(k, k);
      for (int l = k + 1; mixes() && l < dimension_; ++l) pulled[k] += gradient[l] * scale(l, k);
    }
  }
}

}  // namespace sower
