#include "host/cli/canvas.hpp"

#include <stb/stb_easy_font.h>

#include <algorithm>
#include <cmath>

namespace sower::cli {

void Canvas::fill(Spot top_left, Spot bottom_right, Colour colour) {
  const auto within = [](double at, std::size_t size) {
    return static_cast<std::size_t>(std::clamp(std::round(at), 0.0, static_cast<double>(size)));
  };
  for (std::size_t y = within(top_left.y, image_.height); y < within(bottom_right.y, image_.height);
       ++y) {
    for (std::size_t x = within(top_left.x, image_.width); x < within(bottom_right.x, image_.width);
         ++x) {
      for (std::size_t k = 0; k < colour.size(); ++k)
        image_.set_level(y * image_.width + x, k, colour.at(k));
    }
  }
}

void Canvas::line(Spot from, Spot to, Colour colour, double thickness) {
  const int steps = 1 + static_cast<int>(2 * std::hypot(to.x - from.x, to.y - from.y));
  for (int step = 0; step <= steps; ++step) {
    const double along = static_cast<double>(step) / steps;
    const Spot corner{std::lerp(from.x, to.x, along) - thickness / 2,
                      std::lerp(from.y, to.y, along) - thickness / 2};
    fill(corner, {corner.x + thickness, corner.y + thickness}, colour);
  }
}

void Canvas::write(Spot at, std::string words, Colour colour, Align align) {
  struct Vertex {
    float x, y, z;
    std::uint32_t colour;
  };
  constexpr double kScale = 2;
  constexpr std::size_t kVerticesPerCharacter = 64;
  std::ranges::replace_if(words, [](char c) { return c < ' ' || c > '~'; }, '?');
  at.x -= kScale * stb_easy_font_width(words.data()) * static_cast<int>(align) / 2;
  std::vector<Vertex> vertices(kVerticesPerCharacter * (words.size() + 1));
  const std::size_t boxes = stb_easy_font_print(0, 0, words.data(), nullptr, vertices.data(),
                                                static_cast<int>(vertices.size() * sizeof(Vertex)));
  for (std::size_t box = 0; box < boxes; ++box) {
    const auto corner = [&](std::size_t k) {
      return Spot{at.x + kScale * vertices[4 * box + k].x, at.y + kScale * vertices[4 * box + k].y};
    };
    fill(corner(0), corner(2), colour);
  }
}

}  // namespace sower::cli
