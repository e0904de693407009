#include "host/io/files.hpp"

#include "host/core/text.hpp"
#include "kernels/platform.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <array>
#include <cstring>
#include <memory>

namespace sower::io {

using namespace std::string_view_literals;

std::string file_name(const std::string& path) { return path == "-" ? "standard input" : path; }

std::string read_file(const std::string& path) {
  const std::string name = file_name(path);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) refuse("cannot read ", name, ": ", std::strerror(errno));
  struct stat status{};
  fstat(descriptor, &status);
  // zlib passes a file that is not gzip through unchanged.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzdopen(descriptor, "rb"), gzclose);
  if (!file) throw std::bad_alloc();

  constexpr std::size_t kPiece = std::size_t{1} << 20U;
  std::string bytes;
  bytes.reserve(static_cast<std::size_t>(S_ISREG(status.st_mode) ? status.st_size : 0) + kPiece);
  platform::ask_for_huge_pages(bytes.data(), bytes.capacity());
  for (int got = 1; got > 0;) {
    const std::size_t held = bytes.size();
    bytes.resize(held + kPiece);
    got = gzread(file.get(), &bytes[held], kPiece);
    bytes.resize(held + std::max(got, 0));
  }
  const int system_error = errno;
  int error = Z_OK;
  gzerror(file.get(), &error);
  if (error == Z_ERRNO) refuse("cannot read ", name, ": ", std::strerror(system_error));
  if (error != Z_OK) {
    refuse(name, " is a gzip file that is ", error == Z_BUF_ERROR ? "cut short" : "damaged");
  }
  return bytes;
}

Format format_of(std::string_view bytes, const std::string& name) {
  if (bytes.starts_with("\x93NUMPY")) return Format::npy;
  if (bytes.starts_with("\x89PNG")) return Format::png;
  if (bytes.starts_with("\xFF\xD8\xFF")) return Format::jpeg;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kOthers{{
      {"PK\x03\x04", "a zip archive, such as .xlsx or .npz; save it as CSV or NPY"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook; save it as CSV"},
      {"\x89HDF", "an HDF5 file; save the array as NPY"},
      {"PAR1\x15", "a Parquet file; save it as CSV"},
      {"X\n\0\0\0"sv, "an R data file; save it with write.csv"},
      {"GIF8", "a GIF picture; save it as PNG"},
      {"II*\0"sv, "a TIFF picture; save it as PNG"},
      {"MM\0*"sv, "a TIFF picture; save it as PNG"},
      {"\xFD"
       "7zXZ",
       "packed with xz; unpack it, or use gzip"},
  }};
  for (const auto& [start, what] : kOthers) {
    if (bytes.starts_with(start)) refuse(name, " is ", what);
  }
  return Format::table;
}

}  // namespace sower::io
