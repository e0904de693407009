#include "host/cli/drawing/chart.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace sower::cli {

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
  constexpr std::array kRaised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string label = "10";
  for (const char c : std::to_string(power)) label += c == '-' ? "⁻" : kRaised.at(c - '0');
  return label;
}

void Chart::draw_axes(const std::string& y_name) const {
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

void Chart::draw_curve(const ComparedRun& run, double CurvePoint::* value) const {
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

void Chart::draw_goal(double goal) const {
  const double y = at(1, goal).y;
  page_.line({corner_.x, y}, {corner_.x + kChart.x, y}, kGoalGrey);
}

void Chart::draw_projection(const ComparedRun& run, double goal) const {
  draw_dashes(page_, at(run.curve.back().seconds, run.curve.back().true_error),
              at(*run.seconds_to_tolerance, goal), style_of(run.method).colour);
}

Spot Chart::at(double x, double y) const {
  return {corner_.x + kChart.x * x_.share(x), corner_.y + kChart.y * (1 - y_.share(y))};
}

}  // namespace sower::cli
