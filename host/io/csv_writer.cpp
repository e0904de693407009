#include "host/io/csv_writer.hpp"

#include "host/io/numbers.hpp"
#include "host/io/utf8.hpp"

#include <algorithm>

namespace sower::io {

void CsvWriter::begin_cell() {
  if (row_begun_) bytes_ += ',';
  row_begun_ = true;
}

void CsvWriter::add_text(std::string_view text) {
  begin_cell();
  const bool formula =
      text.size() > 1 && text.find_first_of("=+-@") == 0 && !std::isfinite(plain_number(text));
  const bool quoted =
      text.find_first_of(",;\"\t\r\n") != std::string_view::npos || text.starts_with('#');
  if (quoted) bytes_ += '"';
  if (formula) bytes_ += '\'';
  for (const char c : text) bytes_.append(c == '"' ? 2 : 1, c);
  if (quoted) bytes_ += '"';
}

void CsvWriter::add_number(double value) {
  begin_cell();
  bytes_ += number_text(value);
}

void CsvWriter::end_row() {
  bytes_ += '\n';
  row_begun_ = false;
}

std::string CsvWriter::finish() && {
  if (!std::ranges::all_of(bytes_, is_ascii)) bytes_.insert(0, "\xEF\xBB\xBF");
  return std::move(bytes_);
}

}  // namespace sower::io
