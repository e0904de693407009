#include "host/io/encodings.hpp"

#include "host/core/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <optional>

namespace sower::io {
namespace {

/// Empty if the bytes are not in that encoding.
std::optional<std::string> convert(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error(text("this system cannot convert text from ", encoding));
  }
  std::string converted;
  std::array<char, 1 << 14> piece{};
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  bool valid = true;
  while (valid && in_left > 0) {
    char* out = piece.data();
    std::size_t out_left = piece.size();
    valid = iconv(converter, &in, &in_left, &out, &out_left) != SIZE_MAX || errno == E2BIG;
    converted.append(piece.data(), out);
  }
  iconv_close(converter);
  return valid ? std::optional(std::move(converted)) : std::nullopt;
}

/// Without a mark, UTF-16 shows in the zero byte beside each digit. Null if it is not UTF-16.
const char* utf16_variant(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  const std::string_view start = bytes.substr(0, 4096);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t k = 0; k < start.size(); ++k) zeros.at(k % 2) += start[k] == 0 ? 1 : 0;
  if (zeros[1] > start.size() / 4) return "UTF-16LE";
  return zeros[0] > start.size() / 4 ? "UTF-16BE" : nullptr;
}

}  // namespace

std::string to_utf8(std::string bytes, const std::string& name) {
  // One pass finds both a byte past ASCII and a zero, which wraps round.
  unsigned char bits = 0;
  for (const unsigned char byte : bytes) bits |= byte | static_cast<unsigned char>(byte - 1);
  const bool ascii = bits < 0x80;
  std::optional<std::string> result;
  if (const char* variant = utf16_variant(bytes)) {
    result = convert(bytes, variant);
  } else if (ascii) {
    result = std::move(bytes);
  } else {
    result = convert(bytes, "UTF-8");
    // A mark before Windows-1252 comes from a file that was edited by two programs.
    if (!result && bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
    if (!result) result = convert(bytes, "CP1252");
  }
  if (!result || (!ascii && result->find('\0') != std::string::npos)) {
    refuse(name, " is not a table in UTF-8, UTF-16 or Windows-1252, nor an NPY, PNG or JPEG file");
  }
  while (result->starts_with("\xEF\xBB\xBF")) result->erase(0, 3);
  if (result->ends_with('\x1A')) result->pop_back();  // DOS's end of file
  return std::move(*result);
}

}  // namespace sower::io
