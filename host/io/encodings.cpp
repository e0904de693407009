#include "host/io/encodings.hpp"

#include "host/core/text.hpp"
#include "host/io/records.hpp"

#include <iconv.h>

#include <array>
#include <cerrno>
#include <cstdint>

namespace sower::io {
namespace {

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

struct Converted {
  /// In UTF-8, up to the first byte that is not in the encoding.
  std::string content;
  bool whole = true;
};

Converted convert(std::string& bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw Error(text("this system cannot convert text from ", encoding));
  }
  Converted result;
  std::array<char, 1 << 14> piece{};
  char* in = bytes.data();
  std::size_t in_left = bytes.size();
  while (result.whole && in_left > 0) {
    char* out = piece.data();
    std::size_t out_left = piece.size();
    result.whole = iconv(converter, &in, &in_left, &out, &out_left) != SIZE_MAX || errno == E2BIG;
    result.content.append(piece.data(), out);
  }
  iconv_close(converter);
  return result;
}

/// Most tables are, and then need no copy. It has no early exit, so that it is vectorised.
bool is_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const unsigned char byte : bytes) bits |= byte;
  return bits < 0x80;
}

}  // namespace

std::string to_utf8(std::string bytes, const std::string& name) {
  const bool utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  const bool marked = utf16 || bytes.starts_with(kUtf8Mark);
  const char* encoding = utf16 ? "UTF-16" : "UTF-8";
  Converted result = is_ascii(bytes) ? Converted{std::move(bytes)} : convert(bytes, encoding);
  // Windows-1252 has no mark, and shows only in not being UTF-8.
  if (!result.whole && !marked) result = convert(bytes, "CP1252");

  std::string& content = result.content;
  const auto refuse_at = [&](std::size_t position, const auto&... fault) {
    refuse(name, " is not a table that can be read: line ", line_at(content, position), fault...);
  };
  if (const std::size_t zero = content.find('\0'); zero != std::string::npos) {
    refuse_at(zero,
              " has a zero byte, as in UTF-16 without its byte-order mark, UTF-32 or a binary "
              "file; save it as UTF-8, or as NPY, PNG or JPEG");
  }
  if (!result.whole && marked) {
    refuse_at(content.size(), " is not in ", encoding,
              ", which the file's byte-order mark says; save it as UTF-8");
  }
  if (!result.whole) {
    refuse_at(content.size(),
              " is not in Windows-1252, and the file is not in UTF-8; save it as UTF-8, or as NPY, "
              "PNG or JPEG");
  }
  // Either of these would become part of a cell, and could change a label or make a row a header.
  if (content.ends_with('\x1A'))
    refuse_at(content.size(), " ends with Ctrl-Z, DOS's end-of-file mark; remove it");
  while (content.starts_with(kUtf8Mark)) content.erase(0, kUtf8Mark.size());
  return std::move(content);
}

}  // namespace sower::io
