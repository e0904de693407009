#pragma once

#include "host/cli/drawing/drawing.hpp"

#include <sower/compare.hpp>

#include <algorithm>
#include <cmath>

namespace sower::cli {

inline constexpr Spot kChart{340, 240};
/// Around a chart: for its labels and its title, and then on its far sides.
inline constexpr Spot kBefore{76, 40};
inline constexpr Spot kAfter{24, 56};
inline constexpr Spot kChartCell{kBefore.x + kChart.x + kAfter.x, kBefore.y + kChart.y + kAfter.y};
inline constexpr Colour kBlack{0, 0, 0};
inline constexpr Colour kRule{0.88, 0.88, 0.88};
inline constexpr Colour kGoalGrey{0.45, 0.45, 0.45};

/// The colours are Okabe and Ito's, which readers with any colour vision can tell apart. The
/// markers do the same in black and white.
struct Style {
  Colour colour;
  /// Of the marker: 0 for a dot.
  int corners;
};

Style style_of(const std::string& method);
void draw_marker(Drawing& page, Spot at, Style style);
void draw_dashes(Drawing& page, Spot from, Spot to, Colour colour);

/// Whole powers of ten.
class LogAxis {
 public:
  void include(double value);

  [[nodiscard]] double share(double value) const { return (log_of(value) - low_) / (high_ - low_); }

  /// Each tick's share and label; the label is empty between the powers.
  [[nodiscard]] std::vector<std::pair<double, std::string>> ticks() const;

 private:
  /// An exact answer has an error of 0.
  static double log_of(double value) { return std::log10(std::clamp(value, 1e-16, 1e30)); }

  static std::string label_of(int power);

  int low_ = 100;
  int high_ = -100;
};

/// Runs' curves against time, on logarithmic axes.
class Chart {
 public:
  Chart(Drawing& page, Spot cell, LogAxis x, LogAxis y)
      : page_(page), corner_{cell.x + kBefore.x, cell.y + kBefore.y}, x_(x), y_(y) {}

  void draw_axes(const std::string& y_name) const;

  void draw_curve(const ComparedRun& run, double CurvePoint::* value) const;

  void draw_goal(double goal) const;

  void draw_projection(const ComparedRun& run, double goal) const;

 private:
  [[nodiscard]] Spot at(double x, double y) const;

  Drawing& page_;
  Spot corner_;
  LogAxis x_;
  LogAxis y_;
};

}  // namespace sower::cli
