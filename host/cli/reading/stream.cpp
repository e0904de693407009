#include "host/cli/reading/stream.hpp"

#include "host/core/text.hpp"
#include "host/io/npy.hpp"

#include <algorithm>

namespace sower::cli {

Stream stream_of(const std::string& path, std::int64_t rows) {
  if (rows < 1) refuse("--stream is ", rows, "; it must be at least 1");
  if (!io::NpyRows::can_read(path))
    refuse("--stream needs an uncompressed NPY file in C order, and ", path, " is not one");
  const io::NpyRows file(path);
  const auto size = static_cast<std::size_t>(rows);
  const auto read = [file, size](std::int64_t index) {
    const std::size_t first = index * size;
    return Measure{file.read(first, std::min(size, file.rows() - first))};
  };
  return {path, rows, {static_cast<std::int64_t>((file.rows() - 1) / size + 1), read}};
}

}  // namespace sower::cli
