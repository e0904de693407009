#pragma once

// The columns that the user names.

#include "host/cli/reading/input_file.hpp"

namespace sower::cli {

using Columns = std::vector<std::size_t>;

/// By name in any letter case, or else by number from 1.
std::optional<std::size_t> find_column(const InputFile& file, const std::string& word);
/// Names, numbers and ranges. Throws InvalidInput.
Columns listed_columns(const InputFile& file, const std::string& list, const std::string& option);
/// Says what the file has, for a message.
std::string available_columns(const InputFile& file);

}  // namespace sower::cli
