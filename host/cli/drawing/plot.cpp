#include "host/cli/drawing/plot.hpp"

#include "host/cli/drawing/panel.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <iomanip>

namespace sower::cli {
namespace {

constexpr std::array<Colour, 4> kHues{
    {{0.05, 0.3, 0.6}, {0.1, 0.42, 0.25}, {0.7, 0.18, 0.05}, {0.42, 0.2, 0.55}}};

struct Mass {
  double x;
  double y;
  double weight;
};

/// `along` lists the one or two coordinates that are shown, or none.
std::vector<Mass> masses_of(const Matrix& points, const Matrix& weights, std::int64_t count,
                            const std::vector<int>& along) {
  std::vector<Mass> masses;
  double total = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    const double weight = weights.columns() > 0 ? weights(i, 0) : 1;
    masses.push_back({along.empty() ? static_cast<double>(i + 1) : points(i, along[0]),
                      along.size() > 1 ? points(i, along[1]) : 0, weight});
    total += weight;
  }
  for (Mass& mass : masses) mass.weight /= total;
  return masses;
}

void draw_histogram(Canvas& canvas, int number, const std::string& title, const Axis& x,
                    const std::vector<Mass>& masses) {
  // Few points are drawn one by one, and many in bins wide enough to be smooth.
  const std::size_t count = masses.size() <= 400 ? 200 : 50;
  std::vector<double> bins(count);
  for (const Mass& mass : masses) {
    bins[std::min(count - 1, static_cast<std::size_t>(x.range.share(mass.x) *
                                                      static_cast<double>(count)))] += mass.weight;
  }
  const Panel panel(canvas, number, x, {{0, 1.05 * std::ranges::max(bins)}, "mass"});
  const double step = x.range.size() / static_cast<double>(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double left = x.range.low + step * static_cast<double>(k);
    canvas.fill(panel.at(left, bins[k]), panel.at(left + step, 0), kHues.at(number));
  }
  panel.frame(title);
}

/// Each point is a disc, the larger the fewer they are, and the discs' masses add up.
void draw_cloud(Canvas& canvas, int number, const std::string& title, const Axis& x, const Axis& y,
                const std::vector<Mass>& masses) {
  constexpr int kPixels = static_cast<int>(kSide);
  const Panel panel(canvas, number, x, y);
  const int radius =
      static_cast<int>(std::clamp(kSide / std::sqrt(static_cast<double>(masses.size())), 2.0, 6.0));
  std::vector<double> density(std::size_t{kPixels} * kPixels);
  for (const Mass& mass : masses) {
    const Spot spot = panel.at(mass.x, mass.y);
    const Spot centre{spot.x - panel.corner().x, spot.y - panel.corner().y};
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
      Colour colour = kHues.at(number);
      for (double& level : colour)
        level = std::lerp(1.0, level, std::sqrt(density[row * kPixels + column] / top));
      const Spot spot{panel.corner().x + column, panel.corner().y + row};
      canvas.fill(spot, {spot.x + 1, spot.y + 1}, colour);
    }
  }
  panel.frame(title);
}

void draw_convergence(Canvas& canvas, const Results& results) {
  const auto height = [](double error) { return std::log10(std::clamp(error, 1e-30, 1e30)); };
  const Summary& last = results.back().solution.summary();
  Range seconds{0, 0};
  Range errors{height(last.tolerance), height(last.tolerance)};
  for (const Result& result : results) {
    seconds.include(result.solution.summary().seconds);
    for (const Progress& report : result.reports) errors.include(height(report.error));
  }
  errors = {std::ceil(errors.low) - 1, std::floor(errors.high) + 1};
  const Panel panel(canvas, 3, {seconds, "seconds"}, {errors, "error", true});
  const Spot goal = panel.at(0, height(last.tolerance));
  canvas.line(goal, {goal.x + kSide, goal.y}, kGrey);
  canvas.write({goal.x + 6, goal.y - Canvas::kTextHeight - 2}, "tolerance", kGrey);
  for (const Result& result : results) {
    std::optional<Spot> before;
    for (const Progress& report : result.reports) {
      const Spot spot = panel.at(report.seconds, height(report.error));
      canvas.line(before.value_or(spot), spot, kHues[3], 2);
      canvas.line(spot, spot, kHues[3], 5);
      before = spot;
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
  const auto is_listed = [&](int number) {
    return (matrix != nullptr && number == 0) || (by_class && number == 2);
  };
  const std::int64_t count = std::ssize(fit.weights());
  std::array<std::vector<Mass>, 3> measures{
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
        std::back_inserter(measures[0]));
  }

  const auto axis_of = [&](int number, double Mass::* coordinate) {
    Axis axis;
    for (int k = 0; k < 3; ++k) {
      if (k != number && (is_listed(k) || is_listed(number))) continue;
      for (const Mass& mass : measures.at(k)) axis.range.include(mass.*coordinate);
    }
    const std::size_t shown = coordinate == &Mass::x ? 0 : 1;
    axis.name = shown >= along.size() || is_listed(number)
                    ? (number == 2 && by_class ? "class" : "point")
                    : names[along[shown]];
    return axis;
  };
  const bool transport = arguments.command == Command::transport;
  const std::array<std::string, 3> titles{
      "source mu", transport ? "target" : "prior beta",
      transport ? "nu, the target"
                : text(by_class ? "proportions" : "nu", " at eta = ", std::setprecision(3),
                       fit.summary().eta)};
  Canvas canvas(2 * kCell.x, 2 * kCell.y);
  for (int number = 0; number < 3; ++number) {
    Axis x = axis_of(number, &Mass::x);
    Axis y = axis_of(number, &Mass::y);
    const double extent = 1.06 * std::max(x.range.size(), y.range.size());
    x.range = x.range.resized(extent);
    y.range = y.range.resized(extent);
    if (along.size() < 2 || is_listed(number)) {
      draw_histogram(canvas, number, titles.at(number), x, measures.at(number));
    } else {
      y.reversed = inputs.support.file && inputs.support.file->image() != nullptr &&
                   arguments.image_as != ImageAs::colors;
      draw_cloud(canvas, number, titles.at(number), x, y, measures.at(number));
    }
  }
  draw_convergence(canvas, results);
  return canvas.encode();
}

}  // namespace sower::cli
