#pragma once

// Finding a table's delimiter from its first records.

#include "host/io/records.hpp"

#include <optional>

namespace sower::io {

/// What the user has said about a table, for where its content leaves doubt.
struct TableHints {
  std::optional<char> delimiter{};
  std::optional<char> decimal_mark{};
  std::optional<bool> header{};
  /// These two change only the speed. 0 threads means every core.
  int threads = 0;
  std::size_t piece_bytes = std::size_t{1} << 22U;
};

/// A table's first records that are not blank.
struct Preview {
  char delimiter = ',';
  std::vector<Record> records;
  /// The number of cells in the records that hold most of the numbers.
  std::size_t usual_size = 0;
  std::vector<std::string> remarks;
};

/// Throws InvalidInput where commas could be either delimiters or decimal marks.
Preview read_preview(std::string_view content, const std::string& name, const TableHints& hints);

}  // namespace sower::io
