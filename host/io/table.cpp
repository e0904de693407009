#include "host/io/table.hpp"

#include "host/core/text.hpp"
#include "host/io/encodings.hpp"
#include "host/io/numbers.hpp"
#include "host/io/utf8.hpp"

#include <algorithm>

namespace sower::io {
namespace {

/// What a column's cells show about their decimal mark.
struct MarkEvidence {
  std::size_t points = 0;
  std::size_t commas = 0;
  /// The first rows that hold the likes of 1.234 and of 1,234.
  std::optional<std::size_t> ambiguous_point{};
  std::optional<std::size_t> ambiguous_comma{};
  /// Whether some integer is too small for a thousands separator.
  bool small_integers = false;
  static constexpr double kSmallestGrouped = 1000;

  void see(std::size_t row, std::string_view cell) {
    const double with_point = number_with('.', cell);
    const double with_comma = number_with(',', cell);
    if (std::isnan(with_point) != std::isnan(with_comma)) {
      ++(std::isnan(with_point) ? commas : points);
    } else if (with_point == with_comma) {
      small_integers |= std::abs(with_point) < kSmallestGrouped;
    } else if (!std::isnan(with_point)) {
      auto& ambiguous =
          cell.find('.') != std::string_view::npos ? ambiguous_point : ambiguous_comma;
      ambiguous = ambiguous.value_or(row);
    }
  }

  [[nodiscard]] std::optional<char> mark() const {
    if (points + commas == 0) return std::nullopt;
    return commas > points ? ',' : '.';
  }
};

std::string excerpt(std::string_view cell) {
  constexpr std::size_t kLongest = 40;
  std::size_t length = std::min({cell.size(), kLongest, cell.find_first_of("\r\n")});
  while (length > 0 && length < cell.size() && continues_character(cell[length])) --length;
  return text("'", cell.substr(0, length), length < cell.size() ? "...'" : "'");
}

}  // namespace

Table::Table(std::string bytes, std::string name, const TableHints& hints)
    : name_(std::move(name)), content_(to_utf8(std::move(bytes), name_)) {
  const Preview preview = read_preview(content_, name_, hints);
  if (preview.records.empty()) refuse(name_, " is empty: it has no points");
  delimiter_ = preview.delimiter;
  header_ = find_header(content_, preview, name_, hints.header);
  std::ranges::copy(preview.remarks, std::back_inserter(header_.remarks));
  rows_ = read_rows(content_, delimiter_, header_, hints);
  std::ranges::copy(rows_.remarks, std::back_inserter(header_.remarks));
  ambiguous_rows_.resize(width());
  if (rows_.ragged_record) refuse_ragged(*rows_.ragged_record);
  const bool unusual_numbers = std::ranges::any_of(rows_.columns, &CellCounts::unusual_numbers);
  if (rows() == 0) refuse(name_, " has a header and no rows: it has no points");
  if (unusual_numbers || hints.decimal_mark == ',' || delimiter_ == ';') {
    choose_decimal_marks(hints.decimal_mark);
  }
  refuse_totals();
}

void Table::refuse_ragged(const Record& record) const {
  const std::size_t found = record.cells.size() < width() ? record.cells.size() : record.used();
  refuse(place_at(record.start, rows()), " has ", found, found == 1 ? " cell" : " cells",
         ", but the table has ", width(), width() == 1 ? " column" : " columns",
         "; look for a missing value, a stray delimiter, or text that needs quotes");
}

void Table::refuse_totals() const {
  for (const std::string& cell : cells(rows() - 1)) {
    std::string word = lower_case(cell);
    if (word.ends_with(':')) word.pop_back();
    if (word == "total" || word == "totals" || word == "grand total" || word == "sum") {
      refuse(place(rows() - 1), " says '", cell,
             "', so it looks like a sum and not a point; remove it");
    }
  }
}

template <class Visit>
void Table::for_each_cell(const Visit& visit) const {
  Record record;
  for (std::size_t row = 0; row < rows(); ++row) {
    read_record(content_, delimiter_, rows_.starts[row], record);
    for (std::size_t k = 0; k < width(); ++k) visit(row, k, record.cells[k].raw);
  }
}

/// A column's own cells decide its mark; then the other columns; then the delimiter.
void Table::choose_decimal_marks(std::optional<char> given) {
  std::vector<MarkEvidence> seen(width());
  for_each_cell(
      [&](std::size_t row, std::size_t k, std::string_view cell) { seen[k].see(row, cell); });
  const auto any_shows = [&](char mark) {
    return std::ranges::any_of(seen, [mark](const MarkEvidence& e) { return e.mark() == mark; });
  };
  std::optional<char> common;
  if (any_shows('.') != any_shows(',')) common = any_shows('.') ? '.' : ',';
  const bool mixed = any_shows('.') && any_shows(',');

  std::vector<char> marks;
  for (std::size_t k = 0; k < width(); ++k) {
    const MarkEvidence& own = seen[k];
    const std::optional<char> known = given ? given : own.mark() ? own.mark() : common;
    const bool european = delimiter_ == ';';
    marks.push_back(known.value_or(european && own.ambiguous_comma ? ',' : '.'));
    rows_.columns[k].numbers = rows_.columns[k].texts = 0;
    if (known) continue;
    if (own.ambiguous_comma && (mixed || !european || own.ambiguous_point)) {
      ambiguous_rows_[k] = own.ambiguous_comma;
    } else if (mixed || (european && own.small_integers)) {
      ambiguous_rows_[k] = own.ambiguous_point;
    }
  }
  for_each_cell([&](std::size_t row, std::size_t k, std::string_view cell) {
    const double value = rows_.values[row * width() + k] = number_with(marks[k], cell);
    // A number with the other mark counts too, so that it is reported and not passed over.
    if (!std::isnan(value) || is_number(cell)) {
      ++rows_.columns[k].numbers;
    } else if (!is_missing(cell)) {
      ++rows_.columns[k].texts;
    }
  });
}

bool Table::is_numeric(std::size_t column) const {
  return !is_empty(column) && rows_.columns[column].numbers >= rows_.columns[column].texts;
}

bool Table::is_empty(std::size_t column) const {
  const CellCounts& counts = rows_.columns[column];
  return counts.numbers + counts.texts + counts.marks == 0;
}

void Table::check_cell(std::size_t row, std::size_t column) const {
  if (const std::optional<std::size_t> ambiguous = ambiguous_rows_[column]) {
    refuse(place(*ambiguous, column), " is ", excerpt(cells(*ambiguous)[column]),
           ", whose mark could be decimal or separate thousands; pass --decimal point or --decimal "
           "comma");
  }
  const std::string cell = cells(row)[column];
  if (is_missing(cell)) return;
  refuse(place(row, column), " is ", excerpt(cell), ", which is not a number",
         is_number(cell) ? " with the decimal mark of the rest"
         : row == 0 && names().empty()
             ? "; if this line holds the columns' names, pass --header yes"
             : "; correct it, or leave the column out with --columns");
}

std::vector<std::string> Table::cells(std::size_t row) const {
  Record record;
  read_record(content_, delimiter_, rows_.starts[row], record);
  std::vector<std::string> texts;
  texts.reserve(width());
  for (std::size_t k = 0; k < width(); ++k) texts.push_back(record.cells[k].text());
  return texts;
}

std::string Table::column_label(std::size_t column) const {
  return names().empty() || names()[column].empty() ? text(column + 1) : excerpt(names()[column]);
}

std::string Table::place(std::size_t row) const { return place_at(rows_.starts[row], row); }

std::string Table::place_at(std::size_t position, std::size_t row) const {
  const std::size_t line = line_at(content_, position);
  return line == row + 1 ? text(name_, " line ", line)
                         : text(name_, " line ", line, " (data row ", row + 1, ")");
}

std::string Table::place(std::size_t row, std::size_t column) const {
  return text(place(row), ", column ", column_label(column));
}

}  // namespace sower::io
