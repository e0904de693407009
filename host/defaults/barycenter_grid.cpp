#include "host/defaults/barycenter_grid.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>

namespace sower {
namespace {

/// By dimension. Each keeps a grid to about 10^4 points.
constexpr std::array<Index, 3> kBarycenterSide{512, 96, 24};
/// Of the barycenter's extent, on each side of its grid: room for its blur.
constexpr double kMarginShare = 1.0 / 8;
/// In bump widths: the step above which the gaps between bumps are left out, the narrowest such
/// gap, and the step at which rounding to the grid widens a bump by a tenth.
constexpr double kFineStep = 0.5;
constexpr double kNarrowestGap = 4;
constexpr double kCoarseStep = 1.8;
/// Of the mean weight. Lighter points, such as those between a picture's bumps, fill no gap.
constexpr double kFaintShare = 1e-3;

struct Stretch {
  double low;
  double high;
};

Stretch extent_along(const Outline& outline, Index axis) {
  return {outline.bulk.points.col(axis).minCoeff(), outline.bulk.points.col(axis).maxCoeff()};
}

std::vector<Stretch> joined_across(std::vector<Stretch> stretches, double gap) {
  std::ranges::sort(stretches, {}, &Stretch::low);
  std::vector<Stretch> joined;
  for (const Stretch& next : stretches) {
    if (joined.empty() || next.low > joined.back().high + gap) joined.push_back(next);
    joined.back().high = std::max(joined.back().high, next.high);
  }
  return joined;
}

/// Under the squared cost a barycenter lies in the mean of the inputs' boxes. Under a distance it
/// lies in the box around them all, and within about their own size of their median.
Stretch barycenter_extent(const BarycenterInputs& inputs, Metric metric, Index axis,
                          double centre) {
  Stretch mean{centre, centre};
  Stretch all{kInfinity, -kInfinity};
  double longest = 0;
  for (std::size_t k = 0; k < inputs.theta.size(); ++k) {
    const Stretch own = extent_along(inputs.outlines[k], axis);
    mean.low += inputs.theta[k] * (own.low - inputs.outlines[k].mean[axis]);
    mean.high += inputs.theta[k] * (own.high - inputs.outlines[k].mean[axis]);
    all = {std::min(all.low, own.low), std::max(all.high, own.high)};
    longest = std::max(longest, own.high - own.low);
  }
  if (metric == Metric::sqeuclidean) return mean;
  return {std::max(all.low, centre - longest), std::min(all.high, centre + longest)};
}

/// The means of one occupied stretch from each input. Empty if they are more than `most`.
std::vector<Stretch> occupied_stretches(const BarycenterInputs& inputs, Index axis, double gap,
                                        Index most) {
  std::vector<Stretch> sums{{0, 0}};
  for (std::size_t k = 0; k < inputs.theta.size(); ++k) {
    const PointSet& bulk = inputs.outlines[k].bulk;
    std::vector<Stretch> own;
    for (Index i = 0; i < bulk.count(); ++i) {
      const double part = inputs.theta[k] * bulk.points(i, axis);
      if (bulk.weights[i] * static_cast<double>(bulk.count()) > kFaintShare)
        own.push_back({part, part});
    }
    std::vector<Stretch> next;
    for (const Stretch& part : joined_across(std::move(own), gap)) {
      for (const Stretch& sum : sums) next.push_back({sum.low + part.low, sum.high + part.high});
    }
    sums = joined_across(std::move(next), gap);
    if (std::ssize(sums) > most) return {};
  }
  return sums;
}

double total_length(const std::vector<Stretch>& stretches) {
  double length = 0;
  for (const Stretch& stretch : stretches) length += stretch.high - stretch.low;
  return length;
}

/// One step throughout, so that equal weights are a flat prior.
std::vector<double> knots_over(const std::vector<Stretch>& stretches, double step) {
  std::vector<double> knots;
  for (const Stretch& stretch : stretches) {
    const double steps = step > 0 ? std::round((stretch.high - stretch.low) / step) : 0;
    const double middle = std::lerp(stretch.low, stretch.high, 0.5);
    const std::vector<double> own = evenly_spaced(
        middle - steps * step / 2, middle + steps * step / 2, static_cast<Index>(steps) + 1);
    knots.insert(knots.end(), own.begin(), own.end());
  }
  return knots;
}

}  // namespace

PointRows barycenter_grid(const BarycenterInputs& inputs, Metric metric, const Warn& warn) {
  const Index side = kBarycenterSide.at(inputs.width() - 1);
  const auto steps = static_cast<double>(side - 1);
  const Eigen::RowVectorXd centre = inputs.centre(metric);
  double bump = 0;
  for (std::size_t k = 0; k < inputs.theta.size(); ++k)
    bump += inputs.theta[k] * bump_width(inputs.outlines[k]);
  std::vector<std::vector<double>> axes;
  double coarsest = 0;
  for (Index axis = 0; axis < inputs.width(); ++axis) {
    const Stretch extent = barycenter_extent(inputs, metric, axis, centre[axis]);
    const double margin = kMarginShare * (extent.high - extent.low);
    std::vector<Stretch> stretches{{extent.low - margin, extent.high + margin}};
    if (metric == Metric::sqeuclidean && total_length(stretches) / steps > kFineStep * bump) {
      std::vector<Stretch> parts = occupied_stretches(inputs, axis, kNarrowestGap * bump, side);
      for (Stretch& part : parts) part = {part.low - bump, part.high + bump};
      if (parts.size() > 1) stretches = std::move(parts);
    }
    const double step = total_length(stretches) / steps;
    coarsest = std::max(coarsest, step);
    axes.push_back(knots_over(stretches, step));
  }
  if (warn && coarsest > kCoarseStep * bump) {
    warn(Message(std::setprecision(2), "the inputs have bumps about ", bump,
                 " wide, and the automatic grid's step of ", coarsest, " will widen them; give a ",
                 FieldName("prior", "support"), " with a step under ", bump));
  }
  PointSet grid{grid_of(axes), {}};
  if (metric == Metric::sqeuclidean) grid.append(tail_points(inputs));
  return std::move(grid.points);
}

}  // namespace sower
