#pragma once

#include "host/cli/drawing/canvas.hpp"

#include <cmath>

namespace sower::cli {

inline constexpr double kSide = 400;
inline constexpr Spot kCell{540, 500};
inline constexpr Colour kInk{0.15, 0.15, 0.15};
inline constexpr Colour kGrey{0.6, 0.6, 0.6};

struct Range {
  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void include(double value);

  [[nodiscard]] double size() const { return high - low; }
  [[nodiscard]] double share(double value) const { return (value - low) / size(); }

  /// About the same middle, and never empty.
  [[nodiscard]] Range resized(double to) const;
};

struct Axis {
  Range range;
  std::string name;
  bool logarithmic = false;
  bool reversed = false;
};

/// One of the picture's four panels.
class Panel {
 public:
  Panel(Canvas& canvas, int number, Axis x, Axis y)
      : canvas_(canvas),
        corner_{115 + (number % 2 == 0 ? 0 : kCell.x), 45 + (number < 2 ? 0 : kCell.y)},
        x_(std::move(x)),
        y_(std::move(y)) {}

  [[nodiscard]] Spot at(double x, double y) const;

  [[nodiscard]] Spot corner() const { return corner_; }

  void frame(const std::string& title) const;

 private:
  Canvas& canvas_;
  Spot corner_;
  Axis x_;
  Axis y_;
};

}  // namespace sower::cli
