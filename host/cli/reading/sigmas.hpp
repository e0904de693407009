#pragma once

#include "host/cli/reading/open_files.hpp"
#include "host/cli/reading/row_values.hpp"

namespace sower::cli {

/// Either a matrix of one row, or where each row's values are.
struct Sigmas {
  Matrix shared;
  RowValues by_row;
  /// Of the columns, where they may be matched to the coordinates.
  std::vector<std::string> names{};
};

Sigmas find_sigmas(const std::string& given, const FileHandle& points, OpenFiles& files);
/// `rows` are those of the file that became points.
Matrix read_sigmas(const Sigmas& sigmas, const std::vector<std::size_t>& rows);

/// Puts columns that have the coordinates' names in the coordinates' order.
void match_to_coordinates(Sigmas& sigmas, const InputFile& points, const Columns& coordinates);

}  // namespace sower::cli
