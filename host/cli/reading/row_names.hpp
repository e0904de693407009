#pragma once

#include "host/cli/reading/input_file.hpp"

namespace sower::cli {

/// Two tables with row names must list them alike, or values would land on the wrong points.
void check_row_names(const InputFile& points, const InputFile& values);

}  // namespace sower::cli
