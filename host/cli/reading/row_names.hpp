#pragma once

#include "host/cli/reading/columns.hpp"
#include "host/cli/reading/input_file.hpp"

namespace sower::cli {

/// Two tables with row names must list them alike, or values would land on the wrong points.
void check_row_names(const InputFile& points, const InputFile& values);
/// The same for a table with a row for each of a matrix's named columns.
void check_column_names(const InputFile& matrix, const Columns& columns, const InputFile& values);

}  // namespace sower::cli
