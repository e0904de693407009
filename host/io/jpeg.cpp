#include "host/core/text.hpp"
#include "host/io/image.hpp"

#include <array>
#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>

namespace sower::io {
namespace {

/// libjpeg reports an error by a longjmp. guard() makes that an exception, so what it runs may hold
/// nothing with a destructor.
class Decoder {
 public:
  explicit Decoder(const std::string& name) : name_(name) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = fail;
    // libjpeg only warns of damaged data, and fills in the pixels, so a warning counts as an error.
    errors_.emit_message = [](j_common_ptr state, int level) {
      if (level < 0) fail(state);
    };
    guard([](j_decompress_ptr state) { jpeg_create_decompress(state); });
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { jpeg_destroy_decompress(&state_); }

  template <class Calls>
  void guard(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): the C library reports errors this way
    if (setjmp(escape_) != 0)
      refuse(name_, " is a JPEG file that cannot be read: ", message_.data());
    calls(&state_);
  }

  [[nodiscard]] const jpeg_decompress_struct& state() const { return state_; }

 private:
  [[noreturn]] static void fail(j_common_ptr state) {
    auto* self = static_cast<Decoder*>(state->client_data);
    state->err->format_message(state, self->message_.data());
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): the C library reports errors this way
    std::longjmp(self->escape_, 1);
  }

  const std::string& name_;
  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  std::jmp_buf escape_{};
  std::array<char, JMSG_LENGTH_MAX> message_{};
};

/// The EXIF orientation, from 1 (upright) to 8.
std::size_t orientation_of(const jpeg_decompress_struct& state) {
  constexpr std::string_view kExif{"Exif\0\0", 6};
  // TIFF's layout: a directory is a count of 2 bytes, then entries that start with a tag of 2.
  constexpr std::size_t kDirectoryOffsetAt = 4;
  constexpr std::size_t kEntryBytes = 12;
  constexpr std::size_t kValueAt = 8;
  constexpr std::size_t kOrientationTag = 0x0112;
  for (const auto* marker = state.marker_list; marker != nullptr; marker = marker->next) {
    std::string_view tiff(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (!tiff.starts_with(kExif)) continue;
    tiff.remove_prefix(kExif.size());
    const auto read = [&](std::size_t at, std::size_t size) {
      std::size_t value = 0;
      for (std::size_t k = 0; k < size && at + size <= tiff.size(); ++k) {
        value = value << 8U |
                static_cast<unsigned char>(tiff[at + (tiff[0] == 'M' ? k : size - 1 - k)]);
      }
      return value;
    };
    const std::size_t directory = read(kDirectoryOffsetAt, 4);
    for (std::size_t entry = 0; entry < read(directory, 2); ++entry) {
      const std::size_t at = directory + 2 + kEntryBytes * entry;
      const std::size_t value = read(at + kValueAt, 2);
      if (read(at, 2) == kOrientationTag && value >= 1 && value <= 8) return value;
    }
  }
  return 1;
}

}  // namespace

Image read_jpeg(std::string_view bytes, const std::string& name) {
  Decoder decoder(name);
  decoder.guard([&](j_decompress_ptr state) {
    jpeg_mem_src(state, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
    constexpr int kExifMarker = JPEG_APP0 + 1;
    jpeg_save_markers(state, kExifMarker, UINT16_MAX);
    jpeg_read_header(state, TRUE);
  });
  if (decoder.state().num_components == 4) refuse(name, " is a CMYK picture; save it as RGB");
  const std::size_t width = decoder.state().image_width;
  const std::size_t height = decoder.state().image_height;
  const std::size_t orientation = orientation_of(decoder.state());
  const bool transposed = orientation > 4;
  const bool flip_x = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool flip_y = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  // A block of 64 pixels takes a bit or more, which is 512 pixels a byte; this allows twice that.
  constexpr std::size_t kMostPixelsPerByte = 1024;
  Image image = blank_image(transposed ? height : width, transposed ? width : height, name,
                            kMostPixelsPerByte * bytes.size());
  std::vector<JSAMPLE> line(3 * width);
  decoder.guard([&](j_decompress_ptr state) {
    state->out_color_space = JCS_RGB;
    jpeg_start_decompress(state);
    for (std::size_t row = 0; row < height; ++row) {
      JSAMPROW first = line.data();
      jpeg_read_scanlines(state, &first, 1);
      const std::size_t y = flip_y ? height - 1 - row : row;
      for (std::size_t k = 0; k < line.size(); ++k) {
        const std::size_t x = flip_x ? width - 1 - k / 3 : k / 3;
        const std::size_t pixel = transposed ? x * height + y : y * width + x;
        image.samples[pixel * Image::kChannels + k % 3] =
            static_cast<std::uint16_t>(Image::kPerByteLevel * line[k]);
      }
    }
    jpeg_finish_decompress(state);
  });
  return image;
}

}  // namespace sower::io
