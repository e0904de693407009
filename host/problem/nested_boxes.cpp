#include "host/problem/nested_boxes.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

/// The innermost box leaves this many of the sample out at each end of each axis.
constexpr Index kBoxSample = 512;
constexpr Index kLeftOutOfSample = 10;
/// From a flat density, which ends just beyond it, to tails that are heavier than a Gaussian's.
constexpr std::array kBoxGrowths{1.08, 1.3, 1.6, 2.0, 2.5, 4.0, 8.0};

std::vector<kernels::Box> candidate_boxes(const Cloud& cloud) {
  const int dimension = cloud.dimension;
  // The golden ratio's multiples stay out of step with any pattern in the points' order.
  constexpr double kGoldenStep = 0.6180339887498949;
  std::vector<Id> picks(kBoxSample);
  for (Index k = 0; k < kBoxSample; ++k) {
    const double share = std::fmod(static_cast<double>(k) * kGoldenStep, 1);
    picks[k] = static_cast<Id>(share * static_cast<double>(cloud.count));
  }
  const std::vector<double> sample =
      gather(cloud.points, Buffer<Id>::from_host(cloud.points.backend(), picks), dimension)
          .to_host();
  std::vector<kernels::Box> boxes(kBoxGrowths.size());
  std::vector<double> values(kBoxSample);
  for (int k = 0; k < dimension; ++k) {
    for (Index p = 0; p < kBoxSample; ++p) values[p] = sample[p * dimension + k];
    std::ranges::sort(values);
    const double low = values[kLeftOutOfSample];
    const double high = values[kBoxSample - 1 - kLeftOutOfSample];
    for (std::size_t level = 0; level < boxes.size(); ++level) {
      const double margin = (kBoxGrowths[level] - 1) * (high - low) / 2;
      boxes[level].low[k] = low - margin;
      boxes[level].high[k] = high + margin;
    }
  }
  return boxes;
}

NestedBoxes survey_boxes(const Cloud& cloud) {
  Backend& backend = cloud.points.backend();
  const int dimension = cloud.dimension;
  const std::vector<kernels::Box> boxes = candidate_boxes(cloud);
  const auto on_device = Buffer<kernels::Box>::from_host(backend, boxes);
  const int count = static_cast<int>(boxes.size());
  const Deferred<double> outside(backend, count);
  const Deferred<double> furthest(backend, Index{2} * dimension);
  backend.reduce_into(cloud.count,
                      kernels::CountOutside{{}, cloud.points.data(), dimension, on_device.data()},
                      count, outside.on_device());
  backend.reduce_into(cloud.count, kernels::FurthestCoordinates{{}, cloud.points.data(), dimension},
                      2 * dimension, furthest.on_device());
  kernels::Box whole;
  for (Index k = 0; k < dimension; ++k) {
    whole.high[k] = furthest.values()[2 * k];
    whole.low[k] = -furthest.values()[2 * k + 1];
  }
  NestedBoxes nested;
  for (int level = 0; level < count; ++level) {
    kernels::Box box = boxes[level];
    for (int k = 0; k < dimension; ++k) {
      box.low[k] = std::max(box.low[k], whole.low[k]);
      box.high[k] = std::min(box.high[k], whole.high[k]);
    }
    const auto left_out = static_cast<Index>(outside.values()[level]);
    if (left_out > 0 && (nested.levels.empty() || left_out < nested.levels.back().outside))
      nested.levels.push_back({box, left_out});
  }
  nested.levels.push_back({whole, 0});
  return nested;
}

}  // namespace

const NestedBoxes& boxes_of(const Cloud& cloud) {
  if (!cloud.boxes) cloud.boxes = std::make_shared<const NestedBoxes>(survey_boxes(cloud));
  return *cloud.boxes;
}

}  // namespace sower
