#pragma once

#include "host/cli/common/arguments.hpp"

namespace sower::cli {

/// Empty after --help or --version. Throws InvalidInput.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace sower::cli
