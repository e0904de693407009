#include "host/cli/drawing/panel.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <iomanip>

namespace sower::cli {
namespace {

/// At most `bytes` of UTF-8, in whole characters.
std::string shortened(const std::string& words, std::size_t bytes) {
  while (bytes < words.size() && (static_cast<unsigned char>(words[bytes]) & 0xC0U) == 0x80U)
    --bytes;
  return words.substr(0, bytes);
}

}  // namespace

void Range::include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

Range Range::resized(double to) const {
  const double middle = low <= high ? (low + high) / 2 : 0;
  const double half =
      to > 0 ? std::max(to / 2, 1e-12 * std::abs(middle)) : std::max(0.5, std::abs(middle) / 8);
  return {middle - half, middle + half};
}

Spot Panel::at(double x, double y) const {
  const double up = y_.range.share(y);
  return {corner_.x + kSide * x_.range.share(x), corner_.y + kSide * (y_.reversed ? up : 1 - up)};
}

void Panel::frame(const std::string& title) const {
  const Spot far{corner_.x + kSide, corner_.y + kSide};
  for (const Spot other : {Spot{corner_.x, far.y}, Spot{far.x, corner_.y}}) {
    canvas_.line(corner_, other, kGrey);
    canvas_.line(other, far, kGrey);
  }
  canvas_.write({corner_.x + kSide / 2, corner_.y - 28}, title, kInk, {Align::centre});
  const auto label = [](const Axis& axis, double value) {
    return text(std::setprecision(axis.logarithmic ? 1 : 3),
                axis.logarithmic ? std::pow(10, value) : value);
  };
  canvas_.write({corner_.x, far.y + 6}, label(x_, x_.range.low), kInk);
  canvas_.write({far.x, far.y + 6}, label(x_, x_.range.high), kInk, {Align::right});
  canvas_.write({corner_.x + kSide / 2, far.y + 6}, shortened(x_.name, 16), kGrey, {Align::centre});
  for (const double end : {y_.range.low, y_.range.high}) {
    const double top = std::min(at(0, end).y, far.y - Canvas::kTextHeight);
    canvas_.write({corner_.x - 6, top}, label(y_, end), kInk, {Align::right});
  }
  canvas_.write({corner_.x - 6, corner_.y + kSide / 2}, shortened(y_.name, 11), kGrey,
                {Align::right});
}

}  // namespace sower::cli
