#include "host/cli/reading/row_values.hpp"

#include "host/io/numbers.hpp"

#include <cmath>

namespace sower::cli {

std::string RowValues::text_at(std::size_t row) const {
  return file->table() != nullptr ? file->table()->cells(row)[columns[0]]
                                  : io::number_text(file->number(row, columns[0]));
}

std::string RowValues::missing_place(std::size_t row) const {
  for (const std::size_t k : columns) {
    const bool missing = is_text && file->table() != nullptr ? io::is_missing(text_at(row))
                                                             : std::isnan(file->number(row, k));
    if (missing) return file->place(row, k);
  }
  return {};
}

}  // namespace sower::cli
