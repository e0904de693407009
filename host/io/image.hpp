#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sower::io {

/// 2 GiB of samples.
inline constexpr std::size_t kMostPixels = std::size_t{1} << 28U;

/// Red, green, blue and alpha as stored, without gamma correction; row by row from the top.
struct Image {
  static constexpr std::size_t kChannels = 4;
  static constexpr std::uint16_t kFull = 65535;
  /// From a sample of 8 bits to one of 16.
  static constexpr unsigned kPerByteLevel = kFull / UINT8_MAX;

  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<std::uint16_t> samples{};
  /// Whether 8 bits a sample would lose anything.
  bool is_16_bit = false;

  [[nodiscard]] std::size_t pixels() const { return width * height; }
  /// From 0 to 1.
  [[nodiscard]] double level(std::size_t pixel, std::size_t channel) const {
    return samples[pixel * kChannels + channel] / double{kFull};
  }
  void set_level(std::size_t pixel, std::size_t channel, double level);
  [[nodiscard]] bool is_opaque() const;
};

/// White and opaque. Refuses more than kMostPixels, or than `most_stored`, the most that its file
/// could hold.
Image blank_image(std::size_t width, std::size_t height, const std::string& name = "the picture",
                  std::size_t most_stored = kMostPixels);

/// Both throw InvalidInput. A JPEG is turned upright by its EXIF orientation.
Image read_png(std::string_view bytes, const std::string& name);
Image read_jpeg(std::string_view bytes, const std::string& name);

std::string write_png(const Image& image);

}  // namespace sower::io
