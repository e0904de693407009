#include "host/io/npy.hpp"

#include "host/core/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace sower::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// The magic is followed by two bytes of version, and the header's length: 2 bytes in version 1,
/// and 4 in later ones.
constexpr std::size_t kLengthAt = kMagic.size() + 2;
constexpr std::size_t kHeaderAtInVersion1 = kLengthAt + 2;
constexpr std::size_t kHeaderAt = kLengthAt + 4;
/// Far more than the header of any plain array.
constexpr std::uintmax_t kLongestHeader = 1 << 17;
constexpr bool kLittleEndian = std::endian::native == std::endian::little;

struct Array {
  /// NumPy's kind and size, such as "f8".
  std::string type;
  bool swapped = false;
  bool by_columns = false;
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::string_view data;
};

/// The text after `'key':` in the header's dictionary.
std::string_view value_of(std::string_view header, std::string_view key, const std::string& name) {
  const std::size_t colon = header.find(':', header.find(key));
  const std::size_t start =
      colon == std::string_view::npos ? colon : header.find_first_not_of(' ', colon + 1);
  if (start == std::string_view::npos)
    refuse(name, " has a damaged NPY header, without '", key, "'");
  return header.substr(start);
}

void read_shape(std::string_view value, Array& array, const std::string& name) {
  const std::size_t close = value.find(')');
  if (!value.starts_with('(') || close == std::string_view::npos)
    refuse(name, " has a damaged NPY shape");
  const std::string_view shape = value.substr(0, close + 1);
  std::vector<std::size_t> lengths;
  for (std::size_t at = 1; (at = shape.find_first_not_of(" ,L", at)) < close;) {
    const auto [end, error] = std::from_chars(&shape[at], &shape[close], lengths.emplace_back());
    if (error != std::errc()) refuse(name, " has a damaged NPY shape");
    at = end - shape.data();
  }
  if (lengths.size() > 2) {
    refuse(name, " has shape ", shape,
           "; it needs one row a point, so reshape it to (points, coordinates)");
  }
  if (!lengths.empty()) array.rows = lengths[0];
  if (lengths.size() == 2) array.columns = lengths[1];
  if (array.rows == 0 || array.columns == 0)
    refuse(name, " has shape ", shape, ": it has no points");
}

Array read_header(std::string_view bytes, const std::string& name) {
  if (bytes.size() < kHeaderAt) refuse(name, " is cut short within its NPY header");
  const int version = static_cast<unsigned char>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) refuse(name, " is NPY version ", version, "; sower reads 1 to 3");
  const std::size_t start = version == 1 ? kHeaderAtInVersion1 : kHeaderAt;
  std::size_t length = 0;
  for (std::size_t k = start; k-- > kLengthAt;)
    length = length << 8U | static_cast<unsigned char>(bytes[k]);
  if (length > bytes.size() - start) refuse(name, " is cut short within its NPY header");
  const std::string_view header = bytes.substr(start, length);

  Array array;
  array.data = bytes.substr(start + length);
  const std::string_view type = value_of(header, "descr", name);
  const std::size_t close = type.find(type.front(), 1);
  if (type.front() == '[')
    refuse(name, " holds records with named fields; save a plain array of numbers");
  // Between its quotes, a type is a byte order and a short code, such as <f8.
  constexpr std::size_t kLongestType = 16;
  if (close == std::string_view::npos || close < 3 || close > kLongestType ||
      std::string_view("<>|=").find(type[1]) == std::string_view::npos) {
    refuse(name, " has a damaged NPY type");
  }
  array.swapped = type[1] == (kLittleEndian ? '>' : '<');
  array.type = type.substr(2, close - 2);
  const std::string_view order = value_of(header, "fortran_order", name);
  array.by_columns = order.starts_with("True");
  if (!array.by_columns && !order.starts_with("False")) refuse(name, " has a damaged NPY order");
  read_shape(value_of(header, "shape", name), array, name);
  return array;
}

/// IEEE half precision: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    constexpr int kFractionBits = 10;
    constexpr int kImplicitOne = 1 << kFractionBits;
    constexpr int kTopExponent = 0x1F;
    constexpr int kBias = 15;
    constexpr unsigned kSignBit = 0x8000U;
    const int exponent = bits >> kFractionBits & kTopExponent;
    const auto fraction = static_cast<float>(bits % kImplicitOne);
    float size = std::ldexp(exponent > 0 ? kImplicitOne + fraction : fraction,
                            std::max(exponent, 1) - kBias - kFractionBits);
    if (exponent == kTopExponent) size = fraction > 0 ? NAN : HUGE_VALF;
    return (bits & kSignBit) != 0 ? -size : size;
  }
};

template <class Stored, class Real = double>
Matrix convert(const Array& array, const std::string& name) {
  const std::size_t held = array.data.size() / sizeof(Stored);
  if (array.rows > held / array.columns) {
    refuse(name, " is cut short: its header claims ", array.rows, " x ", array.columns,
           " values, and it holds ", held);
  }
  if (array.data.size() > array.rows * array.columns * sizeof(Stored)) {
    refuse(name, " holds more than the ", array.rows, " x ", array.columns,
           " values that its header claims; save one array a file");
  }
  std::vector<Real> values(held);
  for (std::size_t k = 0; k < held; ++k) {
    std::array<char, sizeof(Stored)> raw{};
    std::memcpy(raw.data(), &array.data[k * sizeof(Stored)], raw.size());
    if (array.swapped) std::ranges::reverse(raw);
    Stored value{};
    std::memcpy(&value, raw.data(), raw.size());
    values[array.by_columns ? k % array.rows * array.columns + k / array.rows : k] =
        static_cast<Real>(value);
  }
  return {std::move(values), static_cast<std::int64_t>(array.columns)};
}

Matrix convert_any(const Array& array, const std::string& name) {
  const std::string& type = array.type;
  if (type == "f8") return convert<double>(array, name);
  if (type == "f4") return convert<float, float>(array, name);
  if (type == "f2") return convert<Half, float>(array, name);
  // NumPy's longdouble is whatever this platform's is.
  if (type == text("f", sizeof(long double))) return convert<long double>(array, name);
  if (type == "i8") return convert<std::int64_t>(array, name);
  if (type == "i4") return convert<std::int32_t>(array, name);
  if (type == "i2") return convert<std::int16_t>(array, name);
  if (type == "i1") return convert<std::int8_t>(array, name);
  if (type == "u8") return convert<std::uint64_t>(array, name);
  if (type == "u4") return convert<std::uint32_t>(array, name);
  if (type == "u2") return convert<std::uint16_t>(array, name);
  if (type == "u1" || type == "b1") return convert<std::uint8_t>(array, name);
  refuse(name, " holds values of type '", type,
         "', which are not real numbers; save it with .astype(float)");
}

std::string read_part(const std::string& path, std::size_t offset, std::size_t size) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes(size, '\0');
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes))) {
    refuse(path, " cannot be read, or is cut short");
  }
  return bytes;
}

}  // namespace

Matrix read_npy(std::string_view bytes, const std::string& name) {
  return convert_any(read_header(bytes, name), name);
}

bool NpyRows::can_read(const std::string& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error || size < kMagic.size() || read_part(path, 0, kMagic.size()) != kMagic) return false;
  return !read_header(read_part(path, 0, std::min(size, kLongestHeader)), path).by_columns;
}

NpyRows::NpyRows(std::string path) : path_(std::move(path)) {
  const std::uintmax_t size = std::filesystem::file_size(path_);
  header_ = read_part(path_, 0, std::min(size, kLongestHeader));
  const Array array = read_header(header_, path_);
  header_.resize(header_.size() - array.data.size());
  rows_ = array.rows;
  row_bytes_ = (size - header_.size()) / rows_;
  // Reading a row checks the type, and that the rows are as long as the header says.
  if (row_bytes_ == 0 || (size - header_.size()) % rows_ != 0) {
    refuse(path_, " does not hold the ", array.rows, " x ", array.columns,
           " values that its header claims");
  }
  static_cast<void>(read(0, 1));
}

Matrix NpyRows::read(std::size_t first, std::size_t count) const {
  Array array = read_header(header_, path_);
  const std::string bytes =
      read_part(path_, header_.size() + first * row_bytes_, count * row_bytes_);
  array.rows = count;
  array.data = bytes;
  return convert_any(array, path_);
}

std::string write_npy(std::span<const double> values, std::span<const std::size_t> shape) {
  std::string header =
      text("{'descr': '", kLittleEndian ? '<' : '>', "f8', 'fortran_order': False, 'shape': (",
           shape[0], ",", shape.size() > 1 ? text(" ", shape[1]) : "", "), }");
  // The format asks for a multiple of 64.
  constexpr std::size_t kDataStart = 128;
  constexpr std::size_t kHeaderLength = kDataStart - kHeaderAtInVersion1;
  header.resize(kHeaderLength - 1, ' ');
  std::string bytes =
      text(kMagic, '\1', '\0', static_cast<char>(kHeaderLength), '\0', header, '\n');
  return bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

}  // namespace sower::io
