#pragma once

// Splitting a table's text into records and cells.

#include <string>
#include <string_view>
#include <vector>

namespace sower::io {

/// As a delimiter: any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

struct Cell {
  /// Without the quotes and the spaces around it. A quote within is still doubled.
  std::string_view raw;
  bool quoted = false;

  [[nodiscard]] std::string text() const;
};

struct Record {
  /// Where it starts in the text, and where the next one does.
  std::size_t start = 0;
  std::size_t end = 0;
  std::vector<Cell> cells;

  /// The cells up to the last that holds anything.
  [[nodiscard]] std::size_t used() const;
  /// An empty row of a spreadsheet is blank too. A lone "" is not: it is a missing value.
  [[nodiscard]] bool is_blank() const;
  [[nodiscard]] bool starts_like_a_comment() const;
};

/// Reads the record that starts at `start`. A quote that does not close just before a delimiter or
/// a line's end is an ordinary character, so that it cannot swallow the rows after it.
void read_record(std::string_view text, char delimiter, std::size_t start, Record& record);

/// From 1.
std::size_t line_at(std::string_view text, std::size_t position);

}  // namespace sower::io
