// A histogram of the observations, and the one that the fit expects.

#include "host/api/solution_state.hpp"
#include "host/core/quantiles.hpp"
#include "host/defaults/point_set.hpp"

#include <algorithm>
#include <map>
#include <numbers>

namespace sower {
namespace {

/// The bins cover the data but for this share at each end, and then as much again as lies within
/// this many times that width.
constexpr double kFarShare = 0.02;
constexpr double kFarWidths = 0.5;
constexpr double kFewestMarginalBins = 10;
constexpr double kMostMarginalBins = 80;
/// Samples of this many stand for the atoms, and for the rows' noises.
constexpr Index kMostShownAtoms = 256;
constexpr Index kMostShownNoises = 128;
/// A law of counts is summed within this many deviations, in at most so many steps.
constexpr double kShownDeviations = 7;
constexpr double kMostCountSteps = 400;

class Bins {
 public:
  /// Values that are all multiples of a `lattice` get bins around whole numbers of them.
  Bins(const std::vector<WeightedValue>& values, double lattice) {
    const Quantiles quantiles(values);
    const double inner_low = quantiles.at(kFarShare);
    const double inner_high = quantiles.at(1 - kFarShare);
    const double reach = inner_high > inner_low ? kFarWidths * (inner_high - inner_low) : kInfinity;
    low_ = std::max(quantiles.lowest(), inner_low - reach);
    const double high = std::min(quantiles.highest(), inner_high + reach);
    double count =
        std::clamp(std::ceil(3 * std::cbrt(values.size())), kFewestMarginalBins, kMostMarginalBins);
    if (lattice > 0) {
      const double first = std::floor(low_ / lattice);
      const double steps = std::ceil(high / lattice) - first + 1;
      const double each = std::ceil(steps / kMostMarginalBins);
      low_ = (first - 0.5) * lattice;
      width_ = each * lattice;
      count = std::ceil(steps / each);
    } else {
      // The ends are each in the middle of a bin.
      width_ = high > low_ ? (high - low_) / (count - 1) : std::max(1.0, std::abs(high)) / count;
      low_ -= width_ * (high > low_ ? 0.5 : count / 2);
    }
    shares_.resize(static_cast<std::size_t>(count));
  }

  [[nodiscard]] std::vector<double> edges() const {
    return evenly_spaced(low_, low_ + width_ * static_cast<double>(shares_.size()),
                         std::ssize(shares_) + 1);
  }

  void add(double value, double mass) {
    const double bin = std::floor((value - low_) / width_);
    if (bin >= 0 && bin < static_cast<double>(shares_.size()))
      shares_[static_cast<std::size_t>(bin)] += mass;
  }

  void add_gaussian(double mean, double sigma, double mass) {
    if (sigma == 0) {
      add(mean, mass);
      return;
    }
    const auto above = [&](std::size_t edge) {
      const double offset = low_ + width_ * static_cast<double>(edge) - mean;
      return std::erfc(offset / (std::numbers::sqrt2 * sigma)) / 2;
    };
    double before = above(0);
    for (std::size_t bin = 0; bin < shares_.size(); ++bin) {
      const double after = above(bin + 1);
      shares_[bin] += mass * (std::exchange(before, after) - after);
    }
  }

  void add_counts(CountFamily family, double value, double size, double mass) {
    const bool poisson = family == CountFamily::poisson;
    const double mean = value * size;
    const double reach = kShownDeviations * (1 + std::sqrt(poisson ? mean : mean * (1 - value)));
    const double first = std::max(0.0, std::floor(mean - reach));
    const double last = std::min(poisson ? kInfinity : size, mean + reach);
    const double stride = std::floor((last - first) / kMostCountSteps) + 1;
    // The binomial law is two Poisson laws, given their total.
    const auto log_poisson = [](double count, double rate) {
      return log_poisson_peak(count) + count - rate +
             (count > 0 ? count * std::log(rate / count) : 0);
    };
    for (int step = 0; first + step * stride <= last; ++step) {
      const double count = first + step * stride;
      const double log_chance =
          log_poisson(count, mean) +
          (poisson ? 0 : log_poisson(size - count, size - mean) - log_poisson_peak(size));
      add(count / size, mass * stride * std::exp(log_chance));
    }
  }

  std::vector<double> take() { return std::exchange(shares_, std::vector<double>(shares_.size())); }

 private:
  double low_;
  double width_;
  std::vector<double> shares_;
};

/// In ascending order, so that the strata are even.
PointSet few_of(const std::vector<WeightedValue>& values, Index count) {
  std::map<double, double> distinct;
  for (const auto& [value, weight] : values) distinct[value] += weight;
  PointSet all{PointRows(std::ssize(distinct), 1), Eigen::VectorXd(std::ssize(distinct))};
  Index j = 0;
  for (const auto& [value, weight] : distinct) {
    all.points(j, 0) = value;
    all.weights[j++] = weight;
  }
  all.weights /= all.weights.sum();
  return thinned(all, count);
}

/// A count's size, or the noise's deviation in that coordinate alone.
double noise_level(const NoiseModel& noise, Index row, int coordinate) {
  const std::vector<double>& sizes = noise.terms().sizes;
  if (sizes.empty()) return noise.marginal_sigma(row, coordinate);
  return sizes[row % std::ssize(sizes)];
}

}  // namespace

MarginalFit Deconvolution::marginal(int coordinate) const {
  const Intake& intake = *state().intake;
  const NoiseModel& noise = *intake.noise;
  const int width = intake.dimension;
  if (noise.is_matrix()) refuse("a marginal needs the observations, and a matrix has none");
  state().check_source_is_whole("a marginal");
  if (coordinate < 0 || coordinate >= width)
    refuse(FieldName("coordinate"), " is ", coordinate, "; it must be from 0 to ", width - 1);
  return state().with_backend([&](const Problem& problem) {
    const bool of_counts = noise.family() != CountFamily::none;
    const std::vector<double> points = state().given_points(Onto::source);
    const std::vector<double> shares =
        intake.source_placement.share_out(problem.source, problem.source.log_weights).to_host();
    std::vector<WeightedValue> values;
    std::vector<WeightedValue> levels;
    double total = 0;
    for (Index i = 0; i < std::ssize(shares); ++i) {
      const double level = noise_level(noise, i, coordinate);
      if (shares[i] == 0 || (of_counts && level == 0)) continue;
      values.push_back({points[i * width + coordinate] / (of_counts ? level : 1), shares[i]});
      levels.push_back({level, shares[i]});
      total += shares[i];
    }
    if (values.empty()) refuse(noise.name(), " is 0 in every row, so there is nothing to show");
    const std::vector<double> support = state().given_points(Onto::support);
    const std::vector<double> masses = state().weights.to_host();
    std::vector<WeightedValue> places;
    places.reserve(masses.size());
    for (Index j = 0; j < std::ssize(masses); ++j)
      places.push_back({support[j * width + coordinate], masses[j]});

    const PointSet noises = few_of(levels, kMostShownNoises);
    const PointSet atoms = few_of(places, kMostShownAtoms);
    Bins bins(values, of_counts && noises.count() == 1 ? 1 / noises.points(0, 0) : 0);
    for (const auto& [value, share] : values) bins.add(value, share / total);
    MarginalFit fit{bins.edges(), bins.take()};
    for (Index n = 0; n < noises.count(); ++n) {
      for (Index j = 0; j < atoms.count(); ++j) {
        const double mass = noises.weights[n] * atoms.weights[j];
        of_counts ? bins.add_counts(noise.family(), atoms.points(j, 0), noises.points(n, 0), mass)
                  : bins.add_gaussian(atoms.points(j, 0), noises.points(n, 0), mass);
      }
    }
    fit.fitted = bins.take();
    return fit;
  });
}

}  // namespace sower
