#include "host/cli/drawing/panel.hpp"

#include "host/core/text.hpp"
#include "host/io/utf8.hpp"

#include <algorithm>
#include <iomanip>

namespace sower::cli {
namespace {

constexpr double kTitleHeight = 28;
/// As much of an axis's name as fits between the x labels, and left of the panel.
constexpr std::size_t kMostXNameBytes = 16;
constexpr std::size_t kMostYNameBytes = 11;

/// At most `bytes` of UTF-8, in whole characters.
std::string shortened(const std::string& words, std::size_t bytes) {
  while (bytes < words.size() && io::continues_character(words[bytes])) --bytes;
  return words.substr(0, bytes);
}

}  // namespace

void Range::include(double value) {
  low = std::min(low, value);
  high = std::max(high, value);
}

Range Range::resized(double to) const {
  const double middle = low <= high ? (low + high) / 2 : 0;
  // The two ends must differ in double precision.
  constexpr double kLeastRelativeHalf = 1e-12;
  // Around a single value: a unit, or enough for the labels of a large one to differ.
  constexpr double kDefaultHalf = 0.5;
  constexpr double kDefaultRelativeHalf = 0.125;
  const double half = to > 0 ? std::max(to / 2, kLeastRelativeHalf * std::abs(middle))
                             : std::max(kDefaultHalf, kDefaultRelativeHalf * std::abs(middle));
  return {middle - half, middle + half};
}

Point Panel::at(double x, double y) const {
  const double up = y_.range.share(y);
  return {corner_.x + kPanelSize * x_.range.share(x),
          corner_.y + kPanelSize * (y_.reversed ? up : 1 - up)};
}

void Panel::frame(const std::string& title) const {
  const Point far{corner_.x + kPanelSize, corner_.y + kPanelSize};
  for (const Point other : {Point{corner_.x, far.y}, Point{far.x, corner_.y}}) {
    canvas_.line(corner_, other, kGrey);
    canvas_.line(other, far, kGrey);
  }
  canvas_.write({corner_.x + kPanelSize / 2, corner_.y - kTitleHeight}, title, kTextColour,
                {Align::centre});
  const auto label = [](const Axis& axis, double value) {
    return text(std::setprecision(axis.logarithmic ? 1 : 3),
                axis.logarithmic ? std::pow(10, value) : value);
  };
  canvas_.write({corner_.x, far.y + kLabelGap}, label(x_, x_.range.low), kTextColour);
  canvas_.write({far.x, far.y + kLabelGap}, label(x_, x_.range.high), kTextColour, {Align::right});
  canvas_.write({corner_.x + kPanelSize / 2, far.y + kLabelGap},
                shortened(x_.name, kMostXNameBytes), kGrey, {Align::centre});
  for (const double end : {y_.range.low, y_.range.high}) {
    const double top = std::min(at(0, end).y, far.y - Canvas::kTextHeight);
    canvas_.write({corner_.x - kLabelGap, top}, label(y_, end), kTextColour, {Align::right});
  }
  canvas_.write({corner_.x - kLabelGap, corner_.y + kPanelSize / 2},
                shortened(y_.name, kMostYNameBytes), kGrey, {Align::right});
}

}  // namespace sower::cli
