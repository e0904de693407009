#include "host/cli/curves_plot.hpp"

#include "host/cli/canvas.hpp"
#include "host/cli/svg.hpp"
#include "host/core/text.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

namespace sower::cli {
namespace {

constexpr Spot kChart{340, 240};
/// Around a chart: for its labels and its title, and then on its far sides.
constexpr Spot kBefore{76, 40};
constexpr Spot kAfter{24, 56};
constexpr Spot kChartCell{kBefore.x + kChart.x + kAfter.x, kBefore.y + kChart.y + kAfter.y};
constexpr double kLegendHeight = 34;
/// 300 dots an inch at the width of a page.
constexpr double kPixelsPerUnit = 2.5;
constexpr Colour kBlack{0, 0, 0};
constexpr Colour kRule{0.88, 0.88, 0.88};
constexpr Colour kGoalGrey{0.45, 0.45, 0.45};

/// The colours are Okabe and Ito's, which readers with any colour vision can tell apart. The
/// markers do the same in black and white.
struct Style {
  Colour colour;
  /// Of the marker: 0 for a dot.
  int corners;
};

Style style_of(const std::string& method) {
  if (method == "sgd") return {{0.835, 0.369, 0}, 0};
  if (method == "sinkhorn") return {{0, 0.447, 0.698}, 4};
  if (method == "multiscale") return {{0, 0.620, 0.451}, 3};
  return {{0.8, 0.475, 0.655}, 5};
}

void draw_marker(Drawing& page, Spot at, Style style) {
  constexpr double kRadius = 4.2;
  constexpr double kTurn = 6.283185307179586;
  if (style.corners == 0) page.line(at, at, style.colour, 1.4 * kRadius);
  const auto corner = [&](int k) {
    const double angle = kTurn * (k + 0.5) / style.corners;
    return Spot{at.x + kRadius * std::sin(angle), at.y + kRadius * std::cos(angle)};
  };
  for (int k = 0; k < style.corners; ++k) page.line(corner(k), corner(k + 1), style.colour, 1.5);
}

void draw_dashes(Drawing& page, Spot from, Spot to, Colour colour) {
  constexpr double kPeriod = 8;
  const double length = std::hypot(to.x - from.x, to.y - from.y);
  const auto at = [&](double along) {
    const double share = std::min(along / length, 1.0);
    return Spot{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)};
  };
  for (int dash = 0; dash * kPeriod < length; ++dash)
    page.line(at(dash * kPeriod), at((dash + 0.5) * kPeriod), colour, 1.3);
}

/// Whole powers of ten.
class LogAxis {
 public:
  void include(double value) {
    low_ = std::min(low_, static_cast<int>(std::floor(log_of(value))));
    high_ = std::max({high_, low_ + 1, static_cast<int>(std::ceil(log_of(value)))});
  }

  [[nodiscard]] double share(double value) const { return (log_of(value) - low_) / (high_ - low_); }

  /// Each tick's share and label; the label is empty between the powers.
  [[nodiscard]] std::vector<std::pair<double, std::string>> ticks() const {
    constexpr int kMostLabels = 7;
    const int stride = 1 + (high_ - low_) / kMostLabels;
    std::vector<std::pair<double, std::string>> found;
    for (int power = low_; power <= high_; ++power) {
      const double value = std::pow(10, power);
      found.emplace_back(share(value), power % stride == 0 ? label_of(power) : "");
      for (int k = 2; k < 10 && stride == 1 && power < high_; ++k)
        found.emplace_back(share(k * value), "");
    }
    return found;
  }

 private:
  /// An exact answer has an error of 0.
  static double log_of(double value) { return std::log10(std::clamp(value, 1e-16, 1e30)); }

  static std::string label_of(int power) {
    constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    std::string label = "10";
    for (const char c : std::to_string(power)) label += c == '-' ? "⁻" : kRaised.at(c - '0');
    return label;
  }

  int low_ = 100;
  int high_ = -100;
};

class Chart {
 public:
  Chart(Drawing& page, Spot cell, LogAxis x, LogAxis y)
      : page_(page), corner_{cell.x + kBefore.x, cell.y + kBefore.y}, x_(x), y_(y) {}

  void draw_axes(const std::string& y_name) const {
    const Spot far{corner_.x + kChart.x, corner_.y + kChart.y};
    for (const auto& [share, label] : x_.ticks()) {
      const double x = corner_.x + share * kChart.x;
      page_.line({x, far.y}, {x, far.y + (label.empty() ? 2.5 : 5)}, kBlack, 0.8);
      if (label.empty()) continue;
      page_.line({x, corner_.y}, {x, far.y}, kRule, 0.8);
      page_.write({x, far.y + 8}, label, kBlack, {Align::centre});
    }
    for (const auto& [share, label] : y_.ticks()) {
      const double y = far.y - share * kChart.y;
      page_.line({corner_.x - (label.empty() ? 2.5 : 5), y}, {corner_.x, y}, kBlack, 0.8);
      if (label.empty()) continue;
      page_.line({corner_.x, y}, {far.x, y}, kRule, 0.8);
      page_.write({corner_.x - 8, y - Drawing::kTextHeight / 2}, label, kBlack, {Align::right});
    }
    for (const Spot other : {Spot{corner_.x, far.y}, Spot{far.x, corner_.y}}) {
      page_.line(corner_, other, kBlack);
      page_.line(other, far, kBlack);
    }
    page_.write({corner_.x + kChart.x / 2, far.y + 28}, "time (s)", kBlack, {Align::centre});
    page_.write({corner_.x - 68, corner_.y + kChart.y / 2}, y_name, kBlack, {Align::centre, true});
  }

  void draw_curve(const ComparedRun& run, double CurvePoint::* value) const {
    const Style style = style_of(run.method);
    // Markers that touch would hide the line.
    constexpr double kLeastGap = 11;
    Spot before = at(run.curve.front().seconds, run.curve.front().*value);
    Spot marked{-kLeastGap, -kLeastGap};
    for (const CurvePoint& point : run.curve) {
      const Spot spot = at(point.seconds, point.*value);
      page_.line(std::exchange(before, spot), spot, style.colour, 1.8);
      if (std::hypot(spot.x - marked.x, spot.y - marked.y) >= kLeastGap)
        draw_marker(page_, marked = spot, style);
    }
  }

  void draw_goal(double goal) const {
    const double y = at(1, goal).y;
    page_.line({corner_.x, y}, {corner_.x + kChart.x, y}, kGoalGrey);
  }

  void draw_projection(const ComparedRun& run, double goal) const {
    draw_dashes(page_, at(run.curve.back().seconds, run.curve.back().true_error),
                at(*run.seconds_to_tolerance, goal), style_of(run.method).colour);
  }

 private:
  [[nodiscard]] Spot at(double x, double y) const {
    return {corner_.x + kChart.x * x_.share(x), corner_.y + kChart.y * (1 - y_.share(y))};
  }

  Drawing& page_;
  Spot corner_;
  LogAxis x_;
  LogAxis y_;
};

/// Two charts side by side, under one title.
void draw_race(Drawing& page, Spot cell, std::span<const ComparedRun> runs, double goal) {
  LogAxis seconds;
  LogAxis errors;
  LogAxis norms;
  errors.include(goal / 2);
  for (const ComparedRun& run : runs) {
    if (run.projected) seconds.include(*run.seconds_to_tolerance);
    for (const CurvePoint& point : run.curve) {
      seconds.include(point.seconds);
      errors.include(point.true_error);
      norms.include(point.gradient_norm);
    }
  }
  const ComparedRun& first = runs.front();
  page.write({cell.x + kChartCell.x + (kBefore.x - kAfter.x) / 2, cell.y + 14},
             text(first.points, " × ", first.support_points, " points",
                  first.dimension > 0 ? text(", d = ", first.dimension) : "", std::setprecision(3),
                  ", ε = ", first.summary.epsilon, ", η = ", first.summary.eta, ", on ",
                  first.summary.device),
             kBlack, {Align::centre});
  const Chart left(page, cell, seconds, errors);
  const Chart right(page, {cell.x + kChartCell.x, cell.y}, seconds, norms);
  left.draw_axes("true error, KL(ν* | ν)");
  right.draw_axes("gradient norm");
  left.draw_goal(goal);
  for (const ComparedRun& run : runs) {
    if (run.projected) left.draw_projection(run, goal);
    left.draw_curve(run, &CurvePoint::true_error);
    right.draw_curve(run, &CurvePoint::gradient_norm);
  }
}

void draw_legend(Drawing& page, double width, const Comparison& comparison) {
  constexpr double kEntryWidth = 136;
  constexpr double kSampleWidth = 30;
  constexpr double kMiddle = 20;
  std::vector<std::string> entries;
  for (const ComparedRun& run : comparison.runs) {
    if (std::ranges::count(entries, run.method) == 0) entries.push_back(run.method);
  }
  entries.emplace_back("tolerance");
  if (std::ranges::any_of(comparison.runs, &ComparedRun::projected))
    entries.emplace_back("projected");
  double x = (width + kBefore.x - kAfter.x - kEntryWidth * static_cast<double>(entries.size())) / 2;
  for (const std::string& entry : entries) {
    const Spot from{x, kMiddle};
    const Spot to{x + kSampleWidth, kMiddle};
    if (entry == "tolerance") {
      page.line(from, to, kGoalGrey);
    } else if (entry == "projected") {
      draw_dashes(page, from, to, kBlack);
    } else {
      page.line(from, to, style_of(entry).colour, 1.8);
      draw_marker(page, {x + kSampleWidth / 2, kMiddle}, style_of(entry));
    }
    page.write({to.x + 8, kMiddle - Drawing::kTextHeight / 2}, entry, kBlack);
    x += kEntryWidth;
  }
}

}  // namespace

std::string plot_curves(const Comparison& comparison, bool as_svg) {
  const auto races = comparison.by_problem();
  // About as wide as it is tall.
  const auto across =
      static_cast<std::size_t>(std::max(1L, std::lround(std::sqrt(races.size() / 3.0))));
  const auto cell_of = [across](std::size_t race) {
    const std::size_t row = race / across;
    return Spot{2 * kChartCell.x * static_cast<double>(race % across),
                kLegendHeight + kChartCell.y * static_cast<double>(row)};
  };
  const Spot size{2 * kChartCell.x * static_cast<double>(across),
                  cell_of(races.size() - 1).y + kChartCell.y};
  const auto draw_on = [&](Drawing&& page) {
    draw_legend(page, size.x, comparison);
    for (std::size_t k = 0; k < races.size(); ++k)
      draw_race(page, cell_of(k), races[k], comparison.tolerance);
    return page.encode();
  };
  return as_svg ? draw_on(Svg(size.x, size.y)) : draw_on(Canvas(size.x, size.y, kPixelsPerUnit));
}

}  // namespace sower::cli
