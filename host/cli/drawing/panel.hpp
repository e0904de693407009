#pragma once

#include "host/cli/drawing/canvas.hpp"

#include <cmath>

namespace sower::cli {

/// In pixels. A cell holds a square panel with its labels, and the offset leaves room for those.
inline constexpr double kPanelSize = 400;
inline constexpr Point kPanelCell{540, 500};
inline constexpr Point kPanelOffset{115, 45};
inline constexpr Colour kTextColour{0.15, 0.15, 0.15};
inline constexpr Colour kGrey{0.6, 0.6, 0.6};
/// Between a label and what it labels.
inline constexpr double kLabelGap = 6;

struct Range {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void include(double value);

  [[nodiscard]] double size() const { return high - low; }
  [[nodiscard]] double share(double value) const { return (value - low) / size(); }

  /// A range of that size with the same middle. It is widened if it would be empty.
  [[nodiscard]] Range resized(double to) const;
};

struct Axis {
  Range range;
  std::string name;
  bool logarithmic = false;
  bool reversed = false;
};

/// One of the picture's four panels, numbered row by row from 0.
class Panel {
 public:
  Panel(Canvas& canvas, int number, Axis x, Axis y)
      : canvas_(canvas),
        corner_{kPanelOffset.x + (number % 2 == 0 ? 0 : kPanelCell.x),
                kPanelOffset.y + (number < 2 ? 0 : kPanelCell.y)},
        x_(std::move(x)),
        y_(std::move(y)) {}

  [[nodiscard]] Point at(double x, double y) const;

  [[nodiscard]] Point corner() const { return corner_; }

  void frame(const std::string& title) const;

 private:
  Canvas& canvas_;
  Point corner_;
  Axis x_;
  Axis y_;
};

}  // namespace sower::cli
