#pragma once

// Which columns of a file are coordinates or weights. A guess is made only where it is obvious.

#include "host/cli/input_file.hpp"

namespace sower::cli {

using Columns = std::vector<std::size_t>;

/// By name in any letter case, or else by number from 1.
std::optional<std::size_t> find_column(const InputFile& file, const std::string& word);
/// Names, numbers and ranges. Throws InvalidInput.
Columns listed_columns(const InputFile& file, const std::string& list, const std::string& option);
/// Says what the file has, for a message.
std::string available_columns(const InputFile& file);

struct ColumnRequest {
  const InputFile& file;
  /// As typed, or empty.
  const std::string& list;
  /// Columns that already serve as weights, sigmas or labels.
  Columns taken;
};

/// In the same order for both files.
std::pair<Columns, Columns> choose_coordinates(const ColumnRequest& source,
                                               const ColumnRequest& support, bool geographic);
/// For a file that has no other to agree with.
Columns choose_coordinates(const ColumnRequest& request, const std::string& option,
                           bool geographic);

/// Of a file that holds only weights.
std::size_t choose_weights(const InputFile& file, const std::string& option);

}  // namespace sower::cli
