#include "host/cli/reading/row_names.hpp"

#include "host/core/text.hpp"

#include <algorithm>

namespace sower::cli {
namespace {

std::vector<std::string> first_cells(const io::Table& table) {
  std::vector<std::string> names;
  names.reserve(table.rows());
  for (std::size_t row = 0; row < table.rows(); ++row) names.push_back(table.cells(row)[0]);
  return names;
}

/// Only the same names in another order are a fault. Unrelated names say nothing about the order.
template <class Place>
void check_name_order(std::vector<std::string> ours, const Place& our_place,
                      const InputFile& values) {
  std::vector<std::string> theirs = first_cells(*values.table());
  const auto row = static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
  if (row == ours.size() || ours.size() != theirs.size()) return;
  const std::string message =
      text(values.table()->place(row), " is named '", theirs[row], "', but ", our_place(row),
           " is named '", ours[row], "'; put the rows in the same order");
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  if (ours == theirs) refuse(message);
}

bool has_named_rows(const io::Table& table) {
  return table.has_row_names() || !table.is_numeric(0);
}

}  // namespace

void check_row_names(const InputFile& points, const InputFile& values) {
  const io::Table* first = points.table();
  const io::Table* second = values.table();
  if (first == second || first == nullptr || second == nullptr) return;
  const bool same_key = !first->names().empty() && !second->names().empty() &&
                        first->names()[0] == second->names()[0] && !first->is_numeric(0);
  if (!same_key && !(first->has_row_names() && second->has_row_names())) return;
  check_name_order(
      first_cells(*first), [first](std::size_t row) { return first->place(row); }, values);
}

void check_column_names(const InputFile& matrix, const Columns& columns, const InputFile& values) {
  if (matrix.names().empty() || &matrix == &values || values.table() == nullptr ||
      !has_named_rows(*values.table()))
    return;
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const std::size_t k : columns) names.push_back(matrix.names()[k]);
  const auto place = [&](std::size_t k) { return text(matrix.name(), " column ", columns[k] + 1); };
  check_name_order(std::move(names), place, values);
}

}  // namespace sower::cli
