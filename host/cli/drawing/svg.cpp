#include "host/cli/drawing/svg.hpp"

#include "host/core/text.hpp"

#include <cmath>

namespace sower::cli {
namespace {

std::string paint_of(Colour colour) {
  return text("rgb(", std::lround(UINT8_MAX * colour[0]), ",", std::lround(UINT8_MAX * colour[1]),
              ",", std::lround(UINT8_MAX * colour[2]), ")");
}

std::string escaped(const std::string& words) {
  std::string safe;
  for (const char c : words) safe += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c);
  return safe;
}

}  // namespace

Svg::Svg(double width, double height)
    : markup_(text("<svg xmlns='http://www.w3.org/2000/svg' width='", width, "' height='", height,
                   "' viewBox='0 0 ", width, " ", height,
                   "' font-family='DejaVu Sans, Verdana, sans-serif' font-size='", kFontSize,
                   "' stroke-linecap='round'>\n")) {
  fill({}, {width, height}, {1, 1, 1});
}

void Svg::fill(Point top_left, Point bottom_right, Colour colour) {
  markup_ +=
      text("<rect x='", top_left.x, "' y='", top_left.y, "' width='", bottom_right.x - top_left.x,
           "' height='", bottom_right.y - top_left.y, "' fill='", paint_of(colour), "'/>\n");
}

void Svg::line(Point from, Point to, Colour colour, double thickness) {
  // Some viewers drop a line of no length.
  markup_ += from.x == to.x && from.y == to.y
                 ? text("<circle cx='", to.x, "' cy='", to.y, "' r='", thickness / 2, "' fill='",
                        paint_of(colour), "'/>\n")
                 : text("<path d='M", from.x, " ", from.y, "L", to.x, " ", to.y, "' stroke='",
                        paint_of(colour), "' stroke-width='", thickness, "'/>\n");
}

void Svg::write(Point at, const std::string& words, Colour colour, TextStyle style) {
  constexpr std::array kAnchors{"start", "middle", "end"};
  markup_ += text("<text transform='translate(", at.x, " ", at.y, ")",
                  style.rotated ? " rotate(-90)" : "", "' y='", kBaseline, "' text-anchor='",
                  kAnchors.at(static_cast<std::size_t>(style.align)), "' fill='", paint_of(colour),
                  "'>", escaped(words), "</text>\n");
}

}  // namespace sower::cli
