#pragma once

// Reading the rows under a table's header, on every core.

#include "host/io/header.hpp"

#include <memory>

namespace sower::io {

struct CellCounts {
  std::size_t numbers = 0;
  std::size_t texts = 0;
  /// Missing values that are spelled out.
  std::size_t marks = 0;
  /// Whether some text is a number in a spelling that only number_with() reads.
  bool unusual_numbers = false;
};

struct Rows {
  std::size_t count = 0;
  /// Where each row starts in the text.
  std::unique_ptr<std::size_t[]> starts;
  /// Row by row; NaN where a cell is not a plain number.
  std::unique_ptr<double[]> values;
  std::vector<CellCounts> columns;
  std::vector<std::string> remarks;
  /// A record with too few or too many cells, at which the reading stopped.
  std::optional<Record> ragged_record;
};

/// Passes over blank rows, comments and a footnote.
Rows read_rows(std::string_view content, char delimiter, const Header& header,
               const TableHints& hints);

}  // namespace sower::io
