#pragma once

#include <sower/problems.hpp>

namespace sower::cli {

/// An NPY file as chunks of about `rows` rows, each read when it is asked for.
Chunks chunks_of(const std::string& path, std::int64_t rows);

}  // namespace sower::cli
