#include "host/cli/chunks.hpp"

#include "host/core/text.hpp"
#include "host/io/npy.hpp"

#include <algorithm>
#include <cmath>

namespace sower::cli {

Chunks chunks_of(const std::string& path, std::int64_t rows) {
  if (rows < 1) refuse("--stream is ", rows, "; it must be at least 1");
  if (!io::NpyRows::can_read(path))
    refuse("--stream needs an uncompressed NPY file in C order, and ", path, " is not one");
  const io::NpyRows file(path);
  const auto size = static_cast<std::size_t>(rows);
  const auto read = [file, size, path](std::int64_t index) {
    const std::size_t first = index * size;
    const Matrix points = file.read(first, std::min(size, file.rows() - first));
    // Here, since the library would count the rows from the chunk's start.
    for (std::int64_t entry = 0; entry < points.rows() * points.columns(); ++entry) {
      const std::int64_t row = entry / points.columns();
      const double value = points(row, entry % points.columns());
      if (std::isfinite(value)) continue;
      refuse(path, " row ", first + row + 1, " (index ", first + row, "), column ",
             entry % points.columns() + 1, " is ", value, "; a coordinate must be finite");
    }
    return Measure{points};
  };
  return {static_cast<std::int64_t>((file.rows() - 1) / size + 1), read};
}

}  // namespace sower::cli
