#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace sower::cli {

using Colour = std::array<double, 3>;

/// From the top left.
struct Point {
  double x = 0;
  double y = 0;
};

enum class Align : std::uint8_t { left, centre, right };

struct TextStyle {
  Align align = Align::left;
  /// Turned to read from the bottom up.
  bool rotated = false;
};

/// A white page. Whatever falls outside it is cut off.
class Drawing {
 public:
  /// Of a line of text, and of the type within it.
  static constexpr double kTextHeight = 16;
  static constexpr double kFontSize = 14;
  static constexpr double kBaseline = 13;

  Drawing() = default;
  Drawing(const Drawing&) = delete;
  Drawing& operator=(const Drawing&) = delete;
  virtual ~Drawing() = default;

  virtual void fill(Point top_left, Point bottom_right, Colour colour) = 0;
  /// With round ends, so that a line of no length is a dot.
  virtual void line(Point from, Point to, Colour colour, double thickness = 1) = 0;
  /// `at` is on the top edge of the text, which is UTF-8.
  virtual void write(Point at, const std::string& words, Colour colour, TextStyle style = {}) = 0;

  /// The file's bytes.
  [[nodiscard]] virtual std::string encode() const = 0;
};

}  // namespace sower::cli
