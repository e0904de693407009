#include "host/cli/drawing/canvas.hpp"

#define STB_TRUETYPE_IMPLEMENTATION
#include <stb/stb_truetype.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

namespace sower::cli {

/// DejaVu Sans, which the build puts into the program.
extern const unsigned char* const kFontFile;

namespace {

const stbtt_fontinfo& font() {
  static const stbtt_fontinfo loaded = [] {
    stbtt_fontinfo info{};
    stbtt_InitFont(&info, kFontFile, 0);
    return info;
  }();
  return loaded;
}

std::u32string code_points(const std::string& words) {
  return std::filesystem::path(std::u8string(words.begin(), words.end())).u32string();
}

/// Where each character starts, and then the end, in the font's own units.
std::vector<double> advances_of(const std::u32string& characters) {
  std::vector<double> starts{0};
  for (std::size_t k = 0; k < characters.size(); ++k) {
    const auto character = static_cast<int>(characters[k]);
    int advance = 0;
    stbtt_GetCodepointHMetrics(&font(), character, &advance, nullptr);
    advance +=
        stbtt_GetCodepointKernAdvance(&font(), character, static_cast<int>(characters[k + 1]));
    starts.push_back(starts.back() + advance);
  }
  return starts;
}

/// The nearest edge of a pixel within the picture.
int edge_at(double place, std::size_t size) {
  return static_cast<int>(std::clamp(std::round(place), 0.0, static_cast<double>(size)));
}

}  // namespace

Canvas::Canvas(double width, double height, double scale)
    : scale_(scale),
      image_(io::blank_image(std::lround(scale * width), std::lround(scale * height))) {}

void Canvas::blend(int x, int y, Colour colour, double share) {
  if (share <= 0 || x < 0 || y < 0 || std::cmp_greater_equal(x, image_.width) ||
      std::cmp_greater_equal(y, image_.height))
    return;
  const std::size_t pixel = y * image_.width + x;
  for (std::size_t k = 0; k < colour.size(); ++k)
    image_.set_level(pixel, k,
                     std::lerp(image_.level(pixel, k), colour.at(k), std::min(share, 1.0)));
}

void Canvas::fill(Point top_left, Point bottom_right, Colour colour) {
  const int right = edge_at(scale_ * bottom_right.x, image_.width);
  const int bottom = edge_at(scale_ * bottom_right.y, image_.height);
  for (int y = edge_at(scale_ * top_left.y, image_.height); y < bottom; ++y) {
    for (int x = edge_at(scale_ * top_left.x, image_.width); x < right; ++x) blend(x, y, colour, 1);
  }
}

void Canvas::line(Point from, Point to, Colour colour, double thickness) {
  const Point start{scale_ * from.x, scale_ * from.y};
  const Point span{scale_ * (to.x - from.x), scale_ * (to.y - from.y)};
  // A dot has no length to divide by.
  constexpr double kLeastSquaredLength = 1e-12;
  const double squared_length = std::max(span.x * span.x + span.y * span.y, kLeastSquaredLength);
  const double reach = scale_ * thickness / 2 + 0.5;
  const int left = edge_at(start.x + std::min(span.x, 0.0) - reach, image_.width);
  const int right = edge_at(start.x + std::max(span.x, 0.0) + reach, image_.width);
  const int bottom = edge_at(start.y + std::max(span.y, 0.0) + reach, image_.height);
  for (int y = edge_at(start.y + std::min(span.y, 0.0) - reach, image_.height); y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const Point offset{x + 0.5 - start.x, y + 0.5 - start.y};
      const double along =
          std::clamp((offset.x * span.x + offset.y * span.y) / squared_length, 0.0, 1.0);
      blend(x, y, colour, reach - std::hypot(offset.x - along * span.x, offset.y - along * span.y));
    }
  }
}

void Canvas::write(Point at, const std::string& words, Colour colour, TextStyle style) {
  const float unit =
      stbtt_ScaleForMappingEmToPixels(&font(), static_cast<float>(scale_ * kFontSize));
  const std::u32string characters = code_points(words);
  const std::vector<double> starts = advances_of(characters);
  const double origin = -starts.back() * static_cast<int>(style.align) / 2;
  const auto x = static_cast<int>(std::lround(scale_ * at.x));
  const auto y = static_cast<int>(std::lround(scale_ * at.y));
  const auto baseline = static_cast<int>(std::lround(scale_ * kBaseline));
  for (std::size_t k = 0; k < characters.size(); ++k) {
    const double pen = unit * (origin + starts[k]);
    int width = 0;
    int height = 0;
    int left = 0;
    int top = 0;
    unsigned char* glyph = stbtt_GetCodepointBitmapSubpixel(
        &font(), unit, unit, static_cast<float>(pen - std::floor(pen)), 0,
        static_cast<int>(characters[k]), &width, &height, &left, &top);
    for (int pixel = 0; glyph != nullptr && pixel < width * height; ++pixel) {
      const int along = static_cast<int>(std::floor(pen)) + left + pixel % width;
      const int down = baseline + top + pixel / width;
      blend(x + (style.rotated ? down : along), y + (style.rotated ? -along : down), colour,
            glyph[pixel] / double{UINT8_MAX});
    }
    stbtt_FreeBitmap(glyph, nullptr);
  }
}

}  // namespace sower::cli
