#include "host/cli/drawing/plot.hpp"

#include "host/cli/drawing/noise_panels.hpp"
#include "host/cli/drawing/panel.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <iomanip>

namespace sower::cli {
namespace {

enum PanelNumber : std::uint8_t { kSourcePanel, kPriorPanel, kResultPanel, kConvergencePanel };
constexpr int kMeasurePanels = 3;

constexpr std::array<Colour, 4> kPanelColours{
    {{0.05, 0.3, 0.6}, {0.1, 0.42, 0.25}, {0.7, 0.18, 0.05}, {0.42, 0.2, 0.55}}};

struct WeightedPoint {
  double x;
  double y;
  double weight;
};

/// `along` lists the one or two coordinates that are shown, or none.
std::vector<WeightedPoint> masses_of(const Matrix& points, const Matrix& weights,
                                     std::int64_t count, const std::vector<int>& along) {
  std::vector<WeightedPoint> masses;
  double total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double weight = weights.columns() > 0 ? weights(i, 0) : 1;
    masses.push_back({along.empty() ? static_cast<double>(i + 1) : points(i, along[0]),
                      along.size() > 1 ? points(i, along[1]) : 0, weight});
    total += weight;
  }
  for (WeightedPoint& mass : masses)
    mass.weight /= std::max(total, std::numeric_limits<double>::min());
  return masses;
}

void draw_histogram(Canvas& canvas, int number, const std::string& title, const Axis& x,
                    const std::vector<WeightedPoint>& masses) {
  // Few points get bins narrow enough to show each, and many get bins wide enough to be smooth.
  constexpr std::size_t kFewPoints = 400;
  constexpr std::size_t kNarrowBins = 200;
  constexpr std::size_t kWideBins = 50;
  // Keeps the tallest bar clear of the frame.
  constexpr double kHeadroom = 1.05;
  const std::size_t count = masses.size() <= kFewPoints ? kNarrowBins : kWideBins;
  std::vector<double> bins(count);
  for (const WeightedPoint& mass : masses) {
    bins[std::min(count - 1, static_cast<std::size_t>(x.range.share(mass.x) *
                                                      static_cast<double>(count)))] += mass.weight;
  }
  const Panel panel(canvas, number, x, {{0, kHeadroom * std::ranges::max(bins)}, "mass"});
  const double step = x.range.size() / static_cast<double>(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double left = x.range.low + step * static_cast<double>(k);
    canvas.fill(panel.at(left, bins[k]), panel.at(left + step, 0), kPanelColours.at(number));
  }
  panel.frame(title);
}

/// Each point is a disc, the larger the fewer they are, and the discs' masses add up.
void draw_cloud(Canvas& canvas, int number, const std::string& title, const Axis& x, const Axis& y,
                const std::vector<WeightedPoint>& masses) {
  constexpr int kPixels = static_cast<int>(kPanelSize);
  // In pixels: a smaller disc is hard to see, and a larger hides its neighbours.
  constexpr double kSmallestRadius = 2;
  constexpr double kLargestRadius = 6;
  const Panel panel(canvas, number, x, y);
  const int radius = static_cast<int>(std::clamp(
      kPanelSize / std::sqrt(static_cast<double>(masses.size())), kSmallestRadius, kLargestRadius));
  std::vector<double> density(std::size_t{kPixels} * kPixels);
  for (const WeightedPoint& mass : masses) {
    const Point position = panel.at(mass.x, mass.y);
    const Point centre{position.x - panel.corner().x, position.y - panel.corner().y};
    for (int row = std::max(0, static_cast<int>(centre.y) - radius);
         row <= std::min(kPixels - 1, static_cast<int>(centre.y) + radius); ++row) {
      for (int column = std::max(0, static_cast<int>(centre.x) - radius);
           column <= std::min(kPixels - 1, static_cast<int>(centre.x) + radius); ++column) {
        const double away =
            std::pow(column + 0.5 - centre.x, 2) + std::pow(row + 0.5 - centre.y, 2);
        density[row * kPixels + column] +=
            mass.weight * std::max(0.0, 1 - away / (radius * radius));
      }
    }
  }
  const double top = std::ranges::max(density);
  for (int row = 0; row < kPixels; ++row) {
    for (int column = 0; column < kPixels; ++column) {
      Colour colour = kPanelColours.at(number);
      for (double& level : colour)
        level = std::lerp(1.0, level, std::sqrt(density[row * kPixels + column] / top));
      const Point position{panel.corner().x + column, panel.corner().y + row};
      canvas.fill(position, {position.x + 1, position.y + 1}, colour);
    }
  }
  panel.frame(title);
}

void draw_convergence(Canvas& canvas, const Results& results) {
  // An error of 0 or infinity has no place on a logarithmic axis.
  constexpr double kLowestError = 1e-30;
  constexpr double kHighestError = 1e30;
  constexpr double kLineWidth = 2;
  constexpr double kDotWidth = 5;
  const auto height = [&](double error) {
    return std::log10(std::clamp(error, kLowestError, kHighestError));
  };
  const Summary& last = results.back().solution.summary();
  Range seconds{0, 0};
  Range errors{height(last.tolerance), height(last.tolerance)};
  for (const Result& result : results) {
    seconds.include(result.solution.summary().seconds);
    for (const Progress& report : result.reports) errors.include(height(report.error));
  }
  errors = {std::ceil(errors.low) - 1, std::floor(errors.high) + 1};
  const Panel panel(canvas, kConvergencePanel, {seconds, "seconds"}, {errors, "error", true});
  const Point tolerance = panel.at(0, height(last.tolerance));
  canvas.line(tolerance, {tolerance.x + kPanelSize, tolerance.y}, kGrey);
  canvas.write({tolerance.x + kLabelGap, tolerance.y - Canvas::kTextHeight - 2}, "tolerance",
               kGrey);
  for (const Result& result : results) {
    std::optional<Point> before;
    for (const Progress& report : result.reports) {
      const Point position = panel.at(report.seconds, height(report.error));
      canvas.line(before.value_or(position), position, kPanelColours[kConvergencePanel],
                  kLineWidth);
      canvas.line(position, position, kPanelColours[kConvergencePanel], kDotWidth);
      before = position;
    }
  }
  panel.frame(text(last.method, ": ", name(last.status)));
}

}  // namespace

std::string plot_png(const Arguments& arguments, const Inputs& inputs, const Results& results) {
  const Solution& fit = results.back().solution;
  const Matrix& support = fit.support();
  const auto* matrix = std::get_if<CostMatrix>(&inputs.cost);
  const std::vector<std::string> names = inputs.coordinate_names();
  std::vector<int> along{0, 1};
  if (arguments.metric == Metric::haversine) along = {1, 0};
  along.resize(std::min<std::size_t>(2, names.size()));
  const bool by_class = arguments.command == Command::mixture;
  // Such a panel shows weights against their position in the list.
  const auto shows_positions = [&](int number) {
    return (matrix != nullptr && number == kSourcePanel) || (by_class && number == kResultPanel);
  };
  const std::int64_t count = std::ssize(fit.weights());
  std::array<std::vector<WeightedPoint>, kMeasurePanels> measures{
      {{},
       masses_of(support, inputs.support.measure.weights.values(),
                 matrix != nullptr ? matrix->values.columns() : support.rows(), along),
       masses_of(support, Matrix::view(fit.weights().data(), count, 1), count,
                 by_class ? std::vector<int>() : along)}};
  for (const LoadedMeasure& loaded : inputs.sources) {
    const Measure& source = loaded.measure;
    std::ranges::copy(
        matrix != nullptr
            ? masses_of({}, source.weights.values(), matrix->values.rows(), {})
            : masses_of(source.points, source.weights.values(), source.points.rows(), along),
        std::back_inserter(measures[kSourcePanel]));
  }

  // In the prior's place, a deconvolution shows its posterior means on a line, and its data above.
  const std::optional<Deconvolution>& noisy = results.back().deconvolution;
  std::optional<MarginalFit> marginal;
  if (noisy && matrix == nullptr) {
    marginal = noisy->marginal();
    const Measure& source = inputs.sources[0].measure;
    measures[kPriorPanel] = along.size() > 1
                                ? std::move(measures[kSourcePanel])
                                : masses_of(noisy->predict().means(), source.weights.values(),
                                            source.points.rows(), along);
    measures[kSourcePanel].clear();
    // Far outliers would squeeze all else into one bin.
    const Range shown{marginal->edges.front(), marginal->edges.back()};
    for (std::vector<WeightedPoint>& masses : measures) {
      const auto is_out = [&](const WeightedPoint& mass) {
        return mass.x < shown.low || mass.x > shown.high;
      };
      if (!std::ranges::all_of(masses, is_out)) std::erase_if(masses, is_out);
    }
    const double y = measures[kResultPanel][0].y;
    measures[kSourcePanel] = {{shown.low, y, 0}, {shown.high, y, 0}};
  }

  const auto axis_of = [&](int number, double WeightedPoint::* coordinate) {
    Axis axis;
    for (int k = 0; k < kMeasurePanels; ++k) {
      if (k != number && (shows_positions(k) || shows_positions(number))) continue;
      for (const WeightedPoint& mass : measures.at(k)) axis.range.include(mass.*coordinate);
    }
    const std::size_t shown = coordinate == &WeightedPoint::x ? 0 : 1;
    axis.name = shown >= along.size() || shows_positions(number)
                    ? (number == kResultPanel && by_class ? "class" : "point")
                    : names[along[shown]];
    return axis;
  };
  const bool transport = arguments.command == Command::transport;
  const std::array<std::string, kMeasurePanels> titles{
      "source mu",
      marginal    ? (along.size() > 1 ? "data" : "posterior means")
      : transport ? "target"
                  : "prior beta",
      transport ? "nu, the target"
                : text(by_class ? "proportions" : "nu", " at eta = ", std::setprecision(3),
                       fit.summary().eta)};
  Canvas canvas(2 * kPanelCell.x, 2 * kPanelCell.y);
  for (int number = 0; number < kMeasurePanels; ++number) {
    Axis x = axis_of(number, &WeightedPoint::x);
    Axis y = axis_of(number, &WeightedPoint::y);
    // Both axes get one scale, with a margin around the outermost points.
    constexpr double kMargin = 1.06;
    const double extent = kMargin * std::max(x.range.size(), y.range.size());
    x.range = x.range.resized(extent);
    y.range = y.range.resized(extent);
    if (marginal && number == kSourcePanel) {
      draw_marginal(canvas, number, *marginal, x);
    } else if (along.size() < 2 || shows_positions(number)) {
      draw_histogram(canvas, number, titles.at(number), x, measures.at(number));
    } else {
      y.reversed = inputs.support.file && inputs.support.file->image() != nullptr &&
                   arguments.image_as != ImageAs::colors;
      draw_cloud(canvas, number, titles.at(number), x, y, measures.at(number));
    }
  }
  if (noisy && !noisy->cv_curve().empty()) {
    draw_cv_curve(canvas, kConvergencePanel, noisy->cv_curve(), fit.summary().eta);
  } else {
    draw_convergence(canvas, results);
  }
  return canvas.encode();
}

}  // namespace sower::cli
