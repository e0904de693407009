#include "host/core/text.hpp"
#include "host/io/image.hpp"

#include <png.h>

#include <bit>
#include <climits>
#include <cstring>

namespace sower::io {
namespace {

/// libpng reports an error by a longjmp. guard() makes that an exception, so what it runs may hold
/// nothing with a destructor.
class Codec {
 public:
  Codec(bool reading, std::string failure)
      : reading_(reading),
        failure_(std::move(failure)),
        png_((reading ? png_create_read_struct : png_create_write_struct)(
            PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() {
    if (reading_) {
      png_destroy_read_struct(&png_, &info_, nullptr);
    } else {
      png_destroy_write_struct(&png_, &info_);
    }
  }

  template <class Calls>
  void guard(const Calls& calls) {
    // NOLINTNEXTLINE(modernize-avoid-setjmp-longjmp): the C library reports errors this way
    if (setjmp(png_jmpbuf(png_)) != 0) refuse(failure_);
    calls(png_, info_);
  }

 private:
  static void fail(png_structp png, png_const_charp message) {
    static_cast<Codec*>(png_get_error_ptr(png))->failure_ += message;
    png_longjmp(png, 1);
  }

  bool reading_;
  std::string failure_;
  png_structp png_;
  png_infop info_;
};

void take_bytes(png_structp png, png_bytep to, std::size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) png_error(png, "it is cut short");
  std::memcpy(to, rest.data(), count);
  rest.remove_prefix(count);
}

void give_bytes(png_structp png, png_bytep from, std::size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))
      ->append(reinterpret_cast<const char*>(from), count);
}

}  // namespace

Image read_png(std::string_view bytes, const std::string& name) {
  Codec codec(true, name + " is a damaged PNG file: ");
  std::string_view rest = bytes;
  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t depth = 0;
  std::size_t channels = 0;
  codec.guard([&](png_structp png, png_infop info) {
    png_set_read_fn(png, &rest, take_bytes);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png, info);
    width = png_get_image_width(png, info);
    height = png_get_image_height(png, info);
    depth = png_get_bit_depth(png, info);
    channels = png_get_channels(png, info);
  });
  // Deflate packs no better, so a header that claims more pixels is refused before any allocation.
  constexpr std::size_t kBestDeflateRatio = 1032;
  Image image = blank_image(width, height, name,
                            CHAR_BIT * kBestDeflateRatio * bytes.size() / (depth * channels));
  image.is_16_bit = depth == 16;
  codec.guard([&](png_structp png, png_infop info) {
    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, Image::kFull, PNG_FILLER_AFTER);
    if (std::endian::native == std::endian::little) png_set_swap(png);
    const int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (std::size_t row = 0; row < passes * height; ++row) {
      std::uint16_t* first = &image.samples[row % height * width * Image::kChannels];
      png_read_row(png, reinterpret_cast<png_bytep>(first), nullptr);
    }
    png_read_end(png, nullptr);
  });
  return image;
}

std::string write_png(const Image& image) {
  const std::size_t channels = image.is_opaque() ? 3 : 4;
  std::vector<png_byte> packed;
  for (std::size_t k = 0; k < image.samples.size(); ++k) {
    if (k % Image::kChannels >= channels) continue;
    const unsigned sample = image.samples[k];
    if (image.is_16_bit) packed.push_back(static_cast<png_byte>(sample >> 8U));
    packed.push_back(static_cast<png_byte>(
        image.is_16_bit ? sample : (sample + Image::kPerByteLevel / 2) / Image::kPerByteLevel));
  }
  std::string bytes;
  Codec(false, "cannot encode a PNG file: ").guard([&](png_structp png, png_infop info) {
    png_set_write_fn(png, &bytes, give_bytes, [](png_structp) {});
    png_set_IHDR(png, info, image.width, image.height, image.is_16_bit ? 16 : 8,
                 channels == 3 ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_RGBA, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    for (std::size_t row = 0; row < image.height; ++row) {
      png_write_row(png, &packed[row * (packed.size() / image.height)]);
    }
    png_write_end(png, nullptr);
  });
  return bytes;
}

}  // namespace sower::io
