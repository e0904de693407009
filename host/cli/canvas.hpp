#pragma once

#include "host/io/image.hpp"

#include <array>

namespace sower::cli {

using Colour = std::array<double, 3>;

/// In pixels from the top left.
struct Spot {
  double x = 0;
  double y = 0;
};

enum class Align : std::uint8_t { left, centre, right };

/// A picture to draw on. Whatever falls outside it is cut off.
class Canvas {
 public:
  static constexpr double kTextHeight = 16;

  Canvas(std::size_t width, std::size_t height) : image_(io::blank_image(width, height)) {}

  void fill(Spot top_left, Spot bottom_right, Colour colour);
  void line(Spot from, Spot to, Colour colour, double thickness = 1);
  /// `at` is on the text's top edge. Characters beyond ASCII are shown as question marks.
  void write(Spot at, std::string words, Colour colour, Align align = Align::left);

  [[nodiscard]] const io::Image& image() const { return image_; }

 private:
  io::Image image_;
};

}  // namespace sower::cli
