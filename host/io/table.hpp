#pragma once

#include "host/io/rows.hpp"

#include <cmath>

namespace sower::io {

/// A text table, with every cell that is a number already read. Rows and columns count from 0.
class Table {
 public:
  /// Throws InvalidInput, naming the line at fault.
  Table(std::string bytes, std::string name, const TableHints& hints = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t rows() const { return rows_.count; }
  [[nodiscard]] std::size_t width() const { return header_.width; }
  /// Empty without a header.
  [[nodiscard]] const std::vector<std::string>& names() const { return header_.names; }
  [[nodiscard]] bool has_row_names() const { return header_.has_row_names; }
  /// What the reader decided, where the user might have meant otherwise.
  [[nodiscard]] const std::vector<std::string>& remarks() const { return header_.remarks; }

  /// Whether at least half of what the column holds is numbers. One typo does not make it text.
  [[nodiscard]] bool is_numeric(std::size_t column) const;
  [[nodiscard]] bool is_empty(std::size_t column) const;
  /// NaN where the cell is missing or is text.
  [[nodiscard]] double peek(std::size_t row, std::size_t column) const {
    return rows_.values[row * width() + column];
  }
  /// NaN where the cell is missing. Refuses text, and numbers that could be read in two ways.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const {
    const double value = peek(row, column);
    if (std::isnan(value) || ambiguous_rows_[column]) check_cell(row, column);
    return value;
  }
  [[nodiscard]] std::vector<std::string> cells(std::size_t row) const;

  /// The name in quotes, or the number from 1.
  [[nodiscard]] std::string column_label(std::size_t column) const;
  /// "a.csv line 7", and "a.csv line 7, column 'x'".
  [[nodiscard]] std::string place(std::size_t row) const;
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;

 private:
  [[noreturn]] void refuse_ragged(const Record& record) const;
  [[nodiscard]] std::string place_at(std::size_t position, std::size_t row) const;
  void refuse_totals() const;
  void choose_decimal_marks(std::optional<char> given);
  void check_cell(std::size_t row, std::size_t column) const;

  template <class Visit>
  void for_each_cell(const Visit& visit) const;

  std::string name_;
  std::string content_;
  char delimiter_ = ',';
  Header header_;
  Rows rows_;
  /// For each column, a row whose number depends on a decimal mark that nothing decides.
  std::vector<std::optional<std::size_t>> ambiguous_rows_;
};

}  // namespace sower::io
