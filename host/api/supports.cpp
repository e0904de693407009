#include "host/api/supports.hpp"

#include "host/core/text.hpp"
#include "host/intake/intake.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

constexpr int kMostOwnGridDimensions = 3;
/// By dimension. Each keeps a grid to about 10^4 or 10^5 points.
constexpr std::array<Index, 3> kBarycenterSide{512, 96, 24};
constexpr std::array<double, 3> kStepsPerSigma{16, 4, 2};
constexpr std::array<Index, 3> kMostDeconvolutionSide{8192, 256, 48};
/// Observations within a few sigmas of each other still get a grid that can show a shape.
constexpr double kFewestDeconvolutionSide = 17;
/// Of the inputs' extent, on each side of a barycenter's grid: room for its blur.
constexpr double kMarginShare = 1.0 / 8;
/// Beyond three dimensions, the support is a sample of the data.
constexpr Index kMostSampled = 4096;

struct Range {
  double low = kInfinity;
  double high = -kInfinity;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

/// One input, checked and on the host.
struct Input {
  std::vector<double> points;
  std::vector<double> weights;
  std::vector<Range> box;
  std::vector<double> mean;
  std::vector<double> deviation;

  Input(Backend& backend, const Measure& measure, const FieldName& name, bool geographic) {
    weights =
        take_weights(backend, measure.weights, count_points(measure, name), name.member("weights"))
            .weights.to_host();
    points = take_points(backend, measure.points, name.member("points"), geographic).to_host();
    const std::size_t width = points.size() / weights.size();
    box.resize(width);
    mean.resize(width);
    deviation.resize(width);
    for (std::size_t entry = 0; entry < points.size(); ++entry) {
      if (weights[entry / width] > 0) box[entry % width].include(points[entry]);
      mean[entry % width] += weights[entry / width] * points[entry];
    }
    for (std::size_t entry = 0; entry < points.size(); ++entry) {
      deviation[entry % width] +=
          weights[entry / width] * std::pow(points[entry] - mean[entry % width], 2);
    }
    for (double& value : deviation) value = std::sqrt(value);
  }
};

/// Nested loops, the last coordinate innermost.
Matrix grid_over(const std::vector<Range>& box, std::vector<Index> sides) {
  Index count = 1;
  for (std::size_t k = 0; k < box.size(); ++k)
    count *= sides[k] = box[k].high > box[k].low ? sides[k] : 1;
  std::vector<double> points;
  for (Index i = 0; i < count; ++i) {
    Index stride = count;
    for (std::size_t k = 0; k < box.size(); ++k) {
      stride /= sides[k];
      const Index step = i / stride % sides[k];
      points.push_back(std::lerp(
          box[k].low, box[k].high,
          static_cast<double>(step) / static_cast<double>(std::max<Index>(1, sides[k] - 1))));
    }
  }
  return {std::move(points), std::ssize(box)};
}

/// The rows at up to `count` evenly spaced levels of the weights; all that have any, if they fit.
std::vector<std::size_t> spaced_rows(const std::vector<double>& weights, Index count) {
  const bool whole =
      std::ranges::count_if(weights, [](double weight) { return weight > 0; }) <= count;
  std::vector<std::size_t> rows;
  double level = 0.5;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    level += weights[i] * static_cast<double>(count);
    if (whole ? weights[i] > 0 : level >= 1) rows.push_back(i);
    level -= std::floor(level);
  }
  return rows;
}

/// The maximum-likelihood law lies within the box around the observations.
Matrix for_deconvolution(const Input& data, const Noise& noise, const Warn& warn) {
  const auto width = static_cast<int>(data.box.size());
  if (width > kMostOwnGridDimensions) {
    std::vector<double> points;
    for (const std::size_t i : spaced_rows(data.weights, kMostSampled)) {
      points.insert(points.end(), &data.points[i * width], &data.points[i * width] + width);
    }
    return {std::move(points), width};
  }
  std::vector<Index> sides;
  for (int k = 0; k < width; ++k) {
    double sigma = kInfinity;
    for (Index i = 0; i < std::ssize(data.weights); ++i) sigma = std::min(sigma, noise.sigma(i, k));
    const double sigmas = (data.box[k].high - data.box[k].low) / sigma;
    const auto most = static_cast<double>(kMostDeconvolutionSide.at(width - 1));
    sides.push_back(static_cast<Index>(std::clamp(
        std::ceil(kStepsPerSigma.at(width - 1) * sigmas) + 1, kFewestDeconvolutionSide, most)));
    if (sigmas > most) {
      warn(text("the observations span ", sigmas, " sigmas, so the automatic grid's ", most,
                " steps are coarser than the noise; give a support of your own"));
    }
  }
  return grid_over(data.box, sides);
}

/// Under the squared cost a barycenter lies in the mean of the inputs' boxes, but for its blur.
Matrix barycenter_grid(const std::vector<Input>& inputs, const std::vector<double>& theta,
                       bool squared) {
  std::vector<Range> box(inputs[0].box.size());
  for (std::size_t k = 0; k < box.size(); ++k) {
    Range mean{0, 0};
    Range all;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const Range own = inputs[input].box[k];
      mean = {mean.low + theta[input] * own.low, mean.high + theta[input] * own.high};
      all.include(own.low);
      all.include(own.high);
    }
    const double margin = kMarginShare * (all.high - all.low);
    box[k] = {(squared ? mean : all).low - margin, (squared ? mean : all).high + margin};
  }
  return grid_over(box, std::vector(box.size(), kBarycenterSide.at(box.size() - 1)));
}

/// Points of the inputs. Under the squared cost each is first given the barycenter's mean and
/// deviations, as they would be for Gaussians.
Matrix barycenter_sample(const std::vector<Input>& inputs, const std::vector<double>& theta,
                         bool squared) {
  const std::size_t width = inputs[0].box.size();
  std::vector<double> mean(width);
  std::vector<double> deviation(width);
  std::vector<double> weights;
  std::vector<std::pair<const Input*, std::size_t>> owners;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (std::size_t k = 0; k < width; ++k) {
      mean[k] += theta[input] * inputs[input].mean[k];
      deviation[k] += theta[input] * inputs[input].deviation[k];
    }
    for (std::size_t i = 0; theta[input] > kLeastTheta && i < inputs[input].weights.size(); ++i) {
      weights.push_back(theta[input] * inputs[input].weights[i]);
      owners.emplace_back(&inputs[input], i);
    }
  }
  std::vector<double> points;
  for (const std::size_t row : spaced_rows(weights, kMostSampled)) {
    const auto [input, i] = owners[row];
    for (std::size_t k = 0; k < width; ++k) {
      const double value = input->points[i * width + k];
      const double stretch = input->deviation[k] > 0 ? deviation[k] / input->deviation[k] : 0;
      points.push_back(squared ? mean[k] + stretch * (value - input->mean[k]) : value);
    }
  }
  return {std::move(points), static_cast<std::int64_t>(width)};
}

}  // namespace

Matrix choose_support(Backend& backend, const Given& given, const Warn& warn) {
  if (is_given(given.support.weights.values()))
    refuse(FieldName("prior.weights"), " were given without the support's points");
  const std::vector<double> theta = take_theta(given);
  const auto* metric = std::get_if<Metric>(&given.cost);
  const auto is = [metric](Metric wanted) { return metric != nullptr && *metric == wanted; };
  std::vector<Input> inputs;
  for (std::size_t k = 0; k < theta.size(); ++k) {
    inputs.emplace_back(backend, given.sources[k], given.source_name(k), is(Metric::haversine));
    check_dimensions(given.source_name(k).member("points"), std::ssize(inputs[k].box),
                     given.source_name(0).member("points"), std::ssize(inputs[0].box));
  }
  const auto width = static_cast<int>(inputs[0].box.size());
  if (given.task == Task::deconvolve) {
    return for_deconvolution(inputs[0],
                             {backend, given.sigma, std::ssize(inputs[0].weights), width}, warn);
  }
  if (std::ranges::all_of(inputs,
                          [&](const Input& input) { return input.points == inputs[0].points; })) {
    return {inputs[0].points, width};
  }
  const bool flat = is(Metric::sqeuclidean) || is(Metric::euclidean) || is(Metric::manhattan);
  return flat && width <= kMostOwnGridDimensions
             ? barycenter_grid(inputs, theta, is(Metric::sqeuclidean))
             : barycenter_sample(inputs, theta, is(Metric::sqeuclidean));
}

}  // namespace sower
