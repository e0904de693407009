#pragma once

#include <sower/problems.hpp>

namespace sower::cli {

/// An NPY file as chunks, each read when it is asked for.
struct Stream {
  std::string path;
  /// Of each chunk but the last.
  std::int64_t chunk_rows = 0;
  Chunks chunks;
};

Stream stream_of(const std::string& path, std::int64_t rows);

}  // namespace sower::cli
