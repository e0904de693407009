#include "host/cli/reading/whole_matrix.hpp"

#include "host/core/text.hpp"

#include <cmath>

namespace sower::cli {

Matrix whole_matrix(const InputFile& file, const std::string& option, const std::string& advice,
                    Columns& columns, const RankGroup& ranks) {
  if (file.image() != nullptr) refuse(option, ": ", file.name(), " is a picture");
  const io::Table* table = file.table();
  const bool named = table != nullptr && file.width() > 1 &&
                     (table->has_row_names() || (!table->is_numeric(0) && !table->is_empty(0)));
  for (std::size_t k = named ? 1 : 0; k < file.width(); ++k) columns.push_back(k);
  const IndexRange part = ranks.shard_of(file.rows());
  if (table == nullptr && part.size() == file.held().size()) return file.array();
  std::vector<double> values;
  for (std::size_t row = part.begin; row < part.end; ++row) {
    for (const std::size_t k : columns) {
      values.push_back(file.number(row, k));
      if (std::isnan(values.back())) refuse(file.place(row, k), " is missing or NaN; ", advice);
    }
  }
  return {std::move(values), std::ssize(columns)};
}

}  // namespace sower::cli
