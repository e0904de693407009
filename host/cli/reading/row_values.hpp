#pragma once

// Values that come with a file's points, one for each row: noise and labels.

#include "host/cli/reading/columns.hpp"

namespace sower::cli {

struct RowValues {
  /// Null where there are no such values.
  FileHandle file;
  Columns columns;
  bool is_text = false;

  [[nodiscard]] std::string text_at(std::size_t row) const;
  /// The place of the row's missing value, or nothing.
  [[nodiscard]] std::string missing_place(std::size_t row) const;
};

}  // namespace sower::cli
