#pragma once

#include "host/cli/drawing/drawing.hpp"

namespace sower::cli {

/// A drawing as an SVG file, which stays sharp in print and keeps its text as text.
class Svg final : public Drawing {
 public:
  Svg(double width, double height);

  void fill(Point top_left, Point bottom_right, Colour colour) override;
  void line(Point from, Point to, Colour colour, double thickness = 1) override;
  void write(Point at, const std::string& words, Colour colour, TextStyle style = {}) override;
  [[nodiscard]] std::string encode() const override { return markup_ + "</svg>\n"; }

 private:
  std::string markup_;
};

}  // namespace sower::cli
