#pragma once

#include "host/cli/drawing/drawing.hpp"

#include <sower/compare.hpp>

#include <algorithm>
#include <cmath>

namespace sower::cli {

inline constexpr Point kChartSize{340, 240};
/// Room for the title and the labels.
inline constexpr Point kTopLeftMargin{76, 40};
inline constexpr Point kBottomRightMargin{24, 56};
inline constexpr Point kChartCell{kTopLeftMargin.x + kChartSize.x + kBottomRightMargin.x,
                                  kTopLeftMargin.y + kChartSize.y + kBottomRightMargin.y};
inline constexpr double kCurveWidth = 1.8;
inline constexpr Colour kBlack{0, 0, 0};
inline constexpr Colour kGridGrey{0.88, 0.88, 0.88};
inline constexpr Colour kToleranceGrey{0.45, 0.45, 0.45};

/// The colours are Okabe and Ito's, which readers with any colour vision can tell apart. The
/// markers do the same in black and white.
struct CurveStyle {
  Colour colour;
  /// Of the marker: 0 for a dot.
  int corners;
};

CurveStyle style_of(const std::string& method);
void draw_marker(Drawing& page, Point at, CurveStyle style);
void draw_dashes(Drawing& page, Point from, Point to, Colour colour);

/// A logarithmic axis whose ends are whole powers of ten.
class LogAxis {
 public:
  void include(double value);

  [[nodiscard]] double share(double value) const { return (log_of(value) - low_) / (high_ - low_); }

  /// Each tick's share and label; the label is empty between the powers.
  [[nodiscard]] std::vector<std::pair<double, std::string>> ticks() const;

 private:
  /// An error of 0 or infinity has no place on the axis.
  static constexpr double kLowest = 1e-16;
  static constexpr double kHighest = 1e30;
  /// Beyond the power of any value, so that the first one sets both ends.
  static constexpr int kUnset = 100;

  static double log_of(double value) { return std::log10(std::clamp(value, kLowest, kHighest)); }

  static std::string label_of(int power);

  int low_ = kUnset;
  int high_ = -kUnset;
};

/// Runs' curves against time, on logarithmic axes.
class Chart {
 public:
  Chart(Drawing& page, Point cell, LogAxis x, LogAxis y)
      : page_(page), corner_{cell.x + kTopLeftMargin.x, cell.y + kTopLeftMargin.y}, x_(x), y_(y) {}

  void draw_axes(const std::string& y_name) const;

  void draw_curve(const ComparedRun& run, double CurvePoint::* value) const;

  void draw_tolerance(double tolerance) const;

  void draw_projection(const ComparedRun& run, double tolerance) const;

 private:
  [[nodiscard]] Point at(double x, double y) const;

  Drawing& page_;
  Point corner_;
  LogAxis x_;
  LogAxis y_;
};

}  // namespace sower::cli
