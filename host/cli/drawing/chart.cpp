#include "host/cli/drawing/chart.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace sower::cli {

CurveStyle style_of(const std::string& method) {
  if (method == "sgd") return {{0.835, 0.369, 0}, 0};
  if (method == "sinkhorn") return {{0, 0.447, 0.698}, 4};
  if (method == "multiscale") return {{0, 0.620, 0.451}, 3};
  return {{0.8, 0.475, 0.655}, 5};
}

void draw_marker(Drawing& page, Point at, CurveStyle style) {
  constexpr double kRadius = 4.2;
  // A dot of this size looks as heavy as the outlined markers.
  constexpr double kDotWidth = 1.4 * kRadius;
  constexpr double kOutlineWidth = 1.5;
  if (style.corners == 0) page.line(at, at, style.colour, kDotWidth);
  const auto corner = [&](int k) {
    const double angle = 2 * std::numbers::pi * (k + 0.5) / style.corners;
    return Point{at.x + kRadius * std::sin(angle), at.y + kRadius * std::cos(angle)};
  };
  for (int k = 0; k < style.corners; ++k)
    page.line(corner(k), corner(k + 1), style.colour, kOutlineWidth);
}

void draw_dashes(Drawing& page, Point from, Point to, Colour colour) {
  constexpr double kPeriod = 8;
  constexpr double kDashWidth = 1.3;
  const double length = std::hypot(to.x - from.x, to.y - from.y);
  const auto at = [&](double along) {
    const double share = std::min(along / length, 1.0);
    return Point{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)};
  };
  for (int dash = 0; dash * kPeriod < length; ++dash)
    page.line(at(dash * kPeriod), at((dash + 0.5) * kPeriod), colour, kDashWidth);
}

void LogAxis::include(double value) {
  low_ = std::min(low_, static_cast<int>(std::floor(log_of(value))));
  high_ = std::max({high_, low_ + 1, static_cast<int>(std::ceil(log_of(value)))});
}

std::vector<std::pair<double, std::string>> LogAxis::ticks() const {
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

std::string LogAxis::label_of(int power) {
  constexpr std::array kSuperscripts{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string label = "10";
  for (const char c : std::to_string(power)) label += c == '-' ? "⁻" : kSuperscripts.at(c - '0');
  return label;
}

void Chart::draw_axes(const std::string& y_name) const {
  constexpr double kMinorTick = 2.5;
  constexpr double kMajorTick = 5;
  constexpr double kThin = 0.8;
  // From the frame. Each axis's name lies beyond its widest tick label.
  constexpr double kToLabel = 8;
  constexpr double kToXName = 28;
  constexpr double kToYName = 68;
  const Point far{corner_.x + kChartSize.x, corner_.y + kChartSize.y};
  for (const auto& [share, label] : x_.ticks()) {
    const double x = corner_.x + share * kChartSize.x;
    page_.line({x, far.y}, {x, far.y + (label.empty() ? kMinorTick : kMajorTick)}, kBlack, kThin);
    if (label.empty()) continue;
    page_.line({x, corner_.y}, {x, far.y}, kGridGrey, kThin);
    page_.write({x, far.y + kToLabel}, label, kBlack, {Align::centre});
  }
  for (const auto& [share, label] : y_.ticks()) {
    const double y = far.y - share * kChartSize.y;
    page_.line({corner_.x - (label.empty() ? kMinorTick : kMajorTick), y}, {corner_.x, y}, kBlack,
               kThin);
    if (label.empty()) continue;
    page_.line({corner_.x, y}, {far.x, y}, kGridGrey, kThin);
    page_.write({corner_.x - kToLabel, y - Drawing::kTextHeight / 2}, label, kBlack,
                {Align::right});
  }
  for (const Point other : {Point{corner_.x, far.y}, Point{far.x, corner_.y}}) {
    page_.line(corner_, other, kBlack);
    page_.line(other, far, kBlack);
  }
  page_.write({corner_.x + kChartSize.x / 2, far.y + kToXName}, "time (s)", kBlack,
              {Align::centre});
  page_.write({corner_.x - kToYName, corner_.y + kChartSize.y / 2}, y_name, kBlack,
              {Align::centre, true});
}

void Chart::draw_curve(const ComparedRun& run, double CurvePoint::* value) const {
  const CurveStyle style = style_of(run.method);
  // Markers that touch would hide the line.
  constexpr double kLeastGap = 11;
  Point before = at(run.curve.front().seconds, run.curve.front().*value);
  Point marked{-kLeastGap, -kLeastGap};
  for (const CurvePoint& point : run.curve) {
    const Point position = at(point.seconds, point.*value);
    page_.line(std::exchange(before, position), position, style.colour, kCurveWidth);
    if (std::hypot(position.x - marked.x, position.y - marked.y) >= kLeastGap)
      draw_marker(page_, marked = position, style);
  }
}

void Chart::draw_tolerance(double tolerance) const {
  const double y = at(1, tolerance).y;
  page_.line({corner_.x, y}, {corner_.x + kChartSize.x, y}, kToleranceGrey);
}

void Chart::draw_projection(const ComparedRun& run, double tolerance) const {
  draw_dashes(page_, at(run.curve.back().seconds, run.curve.back().true_error),
              at(*run.seconds_to_tolerance, tolerance), style_of(run.method).colour);
}

Point Chart::at(double x, double y) const {
  return {corner_.x + kChartSize.x * x_.share(x), corner_.y + kChartSize.y * (1 - y_.share(y))};
}

}  // namespace sower::cli
