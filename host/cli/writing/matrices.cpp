#include "host/cli/writing/matrices.hpp"

#include "host/cli/writing/paths.hpp"
#include "host/core/text.hpp"
#include "host/io/csv_writer.hpp"
#include "host/io/npy.hpp"

#include <algorithm>

namespace sower::cli {

std::string encode_matrix(const std::string& path, const Matrix& matrix,
                          const std::vector<std::string>& headings, const LoadedMeasure* labelled,
                          const std::vector<std::string>& first) {
  const auto rows = static_cast<std::size_t>(matrix.rows());
  const auto width = static_cast<std::size_t>(matrix.columns());
  std::vector<double> values;
  values.reserve(rows * width);
  for (std::int64_t i = 0; i < matrix.rows(); ++i) {
    for (std::int64_t k = 0; k < matrix.columns(); ++k) values.push_back(matrix(i, k));
  }
  if (extension_of(path) == ".npy") return io::write_npy(values, std::vector{rows, width});

  const io::Table* table =
      labelled != nullptr && labelled->file ? labelled->file->table() : nullptr;
  Columns labels;
  io::CsvWriter csv;
  for (std::size_t k = 0; table != nullptr && k < table->width(); ++k) {
    if ((table->is_numeric(k) && !(k == 0 && table->has_row_names())) || table->is_empty(k))
      continue;
    labels.push_back(k);
    const std::string name = table->names().empty() ? text("label", k + 1) : table->names()[k];
    csv.add_text(std::ranges::count(headings, name) > 0 ? "input_" + name : name);
  }
  for (const std::string& heading : headings) csv.add_text(heading);
  csv.end_row();
  for (std::size_t row = 0; row < rows; ++row) {
    const auto cells =
        labels.empty() ? std::vector<std::string>() : table->cells(labelled->row_of(row));
    for (const std::size_t k : labels) csv.add_text(cells[k]);
    if (!first.empty()) csv.add_text(first[row]);
    for (std::size_t k = 0; k < width; ++k) csv.add_number(values[row * width + k]);
    csv.end_row();
  }
  return std::move(csv).finish();
}

Matrix side_by_side(const std::vector<Matrix>& parts) {
  std::vector<double> values;
  std::int64_t width = 0;
  for (const Matrix& part : parts) width += part.columns();
  for (std::int64_t i = 0; i < parts.back().rows(); ++i) {
    for (const Matrix& part : parts) {
      for (std::int64_t k = 0; k < part.columns(); ++k) values.push_back(part(i, k));
    }
  }
  return {std::move(values), width};
}

}  // namespace sower::cli
