#include "host/cli/drawing/curves_plot.hpp"

#include "host/cli/drawing/canvas.hpp"
#include "host/cli/drawing/chart.hpp"
#include "host/cli/drawing/svg.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace sower::cli {
namespace {

constexpr double kLegendHeight = 34;
constexpr double kAboveTitle = 14;
/// 300 dots an inch at the width of a page.
constexpr double kPixelsPerUnit = 2.5;

/// Two charts side by side, under one title.
void draw_problem(Drawing& page, Point cell, std::span<const ComparedRun> runs, double tolerance) {
  LogAxis seconds;
  LogAxis errors;
  LogAxis norms;
  errors.include(tolerance / 2);
  for (const ComparedRun& run : runs) {
    if (run.projected) seconds.include(*run.seconds_to_tolerance);
    for (const CurvePoint& point : run.curve) {
      seconds.include(point.seconds);
      errors.include(point.true_error);
      norms.include(point.gradient_norm);
    }
  }
  const ComparedRun& first = runs.front();
  page.write(
      {cell.x + kChartCell.x + (kTopLeftMargin.x - kBottomRightMargin.x) / 2, cell.y + kAboveTitle},
      text(first.points, " × ", first.support_points, " points",
           first.dimension > 0 ? text(", d = ", first.dimension) : "", std::setprecision(3),
           ", ε = ", first.summary.epsilon, ", η = ", first.summary.eta, ", on ",
           first.summary.device),
      kBlack, {Align::centre});
  const Chart left(page, cell, seconds, errors);
  const Chart right(page, {cell.x + kChartCell.x, cell.y}, seconds, norms);
  left.draw_axes("true error, KL(ν* | ν)");
  right.draw_axes("gradient norm");
  left.draw_tolerance(tolerance);
  for (const ComparedRun& run : runs) {
    if (run.projected) left.draw_projection(run, tolerance);
    left.draw_curve(run, &CurvePoint::true_error);
    right.draw_curve(run, &CurvePoint::gradient_norm);
  }
}

void draw_legend(Drawing& page, double width, const Comparison& comparison) {
  constexpr double kEntryWidth = 136;
  constexpr double kSampleWidth = 30;
  constexpr double kBeforeName = 8;
  constexpr double kMiddle = 20;
  std::vector<std::string> entries;
  for (const ComparedRun& run : comparison.runs) {
    if (std::ranges::count(entries, run.method) == 0) entries.push_back(run.method);
  }
  entries.emplace_back("tolerance");
  if (std::ranges::any_of(comparison.runs, &ComparedRun::projected))
    entries.emplace_back("projected");
  double x = (width + kTopLeftMargin.x - kBottomRightMargin.x -
              kEntryWidth * static_cast<double>(entries.size())) /
             2;
  for (const std::string& entry : entries) {
    const Point from{x, kMiddle};
    const Point to{x + kSampleWidth, kMiddle};
    if (entry == "tolerance") {
      page.line(from, to, kToleranceGrey);
    } else if (entry == "projected") {
      draw_dashes(page, from, to, kBlack);
    } else {
      page.line(from, to, style_of(entry).colour, kCurveWidth);
      draw_marker(page, {x + kSampleWidth / 2, kMiddle}, style_of(entry));
    }
    page.write({to.x + kBeforeName, kMiddle - Drawing::kTextHeight / 2}, entry, kBlack);
    x += kEntryWidth;
  }
}

}  // namespace

std::string plot_curves(const Comparison& comparison, bool as_svg) {
  const auto problems = comparison.by_problem();
  // A problem's two charts are about this wide for their height, and the page should be square.
  constexpr double kAspect = 3;
  const auto across = static_cast<std::size_t>(
      std::max(1L, std::lround(std::sqrt(static_cast<double>(problems.size()) / kAspect))));
  const auto cell_of = [across](std::size_t problem) {
    const std::size_t row = problem / across;
    return Point{2 * kChartCell.x * static_cast<double>(problem % across),
                 kLegendHeight + kChartCell.y * static_cast<double>(row)};
  };
  const Point size{2 * kChartCell.x * static_cast<double>(across),
                   cell_of(problems.size() - 1).y + kChartCell.y};
  const auto draw_on = [&](Drawing&& page) {
    draw_legend(page, size.x, comparison);
    for (std::size_t k = 0; k < problems.size(); ++k)
      draw_problem(page, cell_of(k), problems[k], comparison.tolerance);
    return page.encode();
  };
  return as_svg ? draw_on(Svg(size.x, size.y)) : draw_on(Canvas(size.x, size.y, kPixelsPerUnit));
}

}  // namespace sower::cli
