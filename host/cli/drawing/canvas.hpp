#pragma once

#include "host/cli/drawing/drawing.hpp"
#include "host/io/image.hpp"

namespace sower::cli {

/// A drawing as a PNG file, with `scale` pixels to the unit.
class Canvas final : public Drawing {
 public:
  Canvas(double width, double height, double scale = 1);

  void fill(Point top_left, Point bottom_right, Colour colour) override;
  void line(Point from, Point to, Colour colour, double thickness = 1) override;
  void write(Point at, const std::string& words, Colour colour, TextStyle style = {}) override;
  [[nodiscard]] std::string encode() const override { return io::write_png(image_); }

 private:
  /// Covers that share of a pixel.
  void blend(int x, int y, Colour colour, double share);

  double scale_;
  io::Image image_;
};

}  // namespace sower::cli
