#include "host/defaults/first_supports.hpp"

#include "host/intake/intake.hpp"

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

constexpr std::array<double, 3> kMostBoxSide{8192, 256, 48};
/// Observations within a few sigmas of each other still get a grid that can show a shape.
constexpr double kFewestBoxSide = 17;
constexpr std::array<Index, 3> kFirstBarycenterSide{512, 96, 24};
constexpr double kFirstMarginShare = 1.0 / 8;
constexpr Index kFirstSampleSize = 4096;

/// One coordinate of a measure.
struct CoordinateSummary {
  double low = kInfinity;
  double high = -kInfinity;
  double mean = 0;
  double deviation = 0;

  CoordinateSummary(const PointSet& set, Index k) {
    for (Index i = 0; i < set.count(); ++i) {
      mean += set.weights[i] * set.points(i, k);
      if (set.weights[i] == 0) continue;
      low = std::min(low, set.points(i, k));
      high = std::max(high, set.points(i, k));
    }
    for (Index i = 0; i < set.count(); ++i)
      deviation += set.weights[i] * std::pow(set.points(i, k) - mean, 2);
    deviation = std::sqrt(deviation);
  }
};

/// The points at evenly spaced levels of the weights; all that have any, if they fit.
PointRows spaced_points(const PointSet& set) {
  const bool whole = (set.weights.array() > 0).count() <= kFirstSampleSize;
  std::vector<Index> rows;
  double level = 0.5;
  for (Index i = 0; i < set.count(); ++i) {
    level += set.weights[i] * static_cast<double>(kFirstSampleSize);
    if (whole ? set.weights[i] > 0 : level >= 1) rows.push_back(i);
    level -= std::floor(level);
  }
  return set.rows(rows).points;
}

}  // namespace

BoxGrid::BoxGrid(const PointSet& data, const PointRows& sigmas) {
  for (int k = 0; k < data.width(); ++k) {
    const CoordinateSummary own(data, k);
    const double span = (own.high - own.low) / sigmas.col(k).minCoeff();
    const double side = std::clamp(std::ceil(kStepsPerSigma.at(data.width() - 1) * span) + 1,
                                   kFewestBoxSide, kMostBoxSide.at(data.width() - 1));
    axes.push_back(evenly_spaced(own.low, own.high, static_cast<Index>(side)));
    if (span > 0) steps_per_sigma = std::min(steps_per_sigma, (side - 1) / span);
  }
}

PointRows first_deconvolution_support(const PointSet& data, const PointRows& sigmas) {
  return data.width() > kMostOwnGridDimensions ? spaced_points(data)
                                               : grid_of(BoxGrid(data, sigmas).axes);
}

PointRows first_barycenter_support(const Given& given, const std::vector<PointSet>& inputs) {
  const std::vector<double> theta = take_theta(given);
  const Index width = inputs[0].width();
  const bool squared = has_metric(given, Metric::sqeuclidean);
  const bool gridded =
      width <= kMostOwnGridDimensions &&
      (squared || has_metric(given, Metric::euclidean) || has_metric(given, Metric::manhattan));
  std::vector<std::vector<double>> axes;
  std::vector<PointSet> moved = inputs;
  for (Index k = 0; k < width; ++k) {
    std::vector<CoordinateSummary> own;
    std::array<double, 4> sums{};
    auto& [low, high, mean, deviation] = sums;
    double lowest = kInfinity;
    double highest = -kInfinity;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const CoordinateSummary& one = own.emplace_back(inputs[input], k);
      low += theta[input] * one.low;
      high += theta[input] * one.high;
      mean += theta[input] * one.mean;
      deviation += theta[input] * one.deviation;
      lowest = std::min(lowest, one.low);
      highest = std::max(highest, one.high);
    }
    if (gridded) {
      const double margin = kFirstMarginShare * (highest - lowest);
      axes.push_back(evenly_spaced((squared ? low : lowest) - margin,
                                   (squared ? high : highest) + margin,
                                   kFirstBarycenterSide.at(width - 1)));
    }
    for (std::size_t input = 0; squared && input < inputs.size(); ++input) {
      const double stretch = own[input].deviation > 0 ? deviation / own[input].deviation : 0;
      auto column = moved[input].points.col(k).array();
      column = mean + stretch * (column - own[input].mean);
    }
  }
  if (gridded) return grid_of(axes);
  PointSet all;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    moved[input].weights *= theta[input];
    if (theta[input] > kLeastTheta) all.append(moved[input]);
  }
  return spaced_points(all);
}

}  // namespace sower
