#include "host/io/image.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <cmath>

namespace sower::io {

void Image::set_level(std::size_t pixel, std::size_t channel, double level) {
  samples[pixel * kChannels + channel] =
      static_cast<std::uint16_t>(std::lround(std::clamp(level, 0.0, 1.0) * kFull));
}

bool Image::is_opaque() const {
  for (std::size_t alpha = kChannels - 1; alpha < samples.size(); alpha += kChannels) {
    if (samples[alpha] != kFull) return false;
  }
  return true;
}

Image blank_image(std::size_t width, std::size_t height, const std::string& name,
                  std::size_t most_stored) {
  if (width * height > kMostPixels) {
    refuse(name, " is ", width, " x ", height, " pixels; the limit is ", kMostPixels, " in all");
  }
  if (width * height > most_stored) {
    refuse(name, " is cut short: it claims ", width, " x ", height,
           " pixels, more than it can hold");
  }
  return {width, height, std::vector(width * height * Image::kChannels, Image::kFull)};
}

}  // namespace sower::io
