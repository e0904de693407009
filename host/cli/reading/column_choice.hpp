#pragma once

// Which columns of a file are coordinates or weights. A guess is made only where it is obvious.

#include "host/cli/reading/columns.hpp"

namespace sower::cli {

struct ColumnRequest {
  const InputFile& file;
  /// As typed, or empty.
  const std::string& list;
  /// Columns that already serve as weights, noise or labels.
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
