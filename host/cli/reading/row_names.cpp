#include "host/cli/reading/row_names.hpp"

#include "host/core/text.hpp"

#include <algorithm>

namespace sower::cli {

void check_row_names(const InputFile& points, const InputFile& values) {
  const io::Table* first = points.table();
  const io::Table* second = values.table();
  if (first == second || first == nullptr || second == nullptr) return;
  const bool same_key = !first->names().empty() && !second->names().empty() &&
                        first->names()[0] == second->names()[0] && !first->is_numeric(0);
  if (!same_key && !(first->has_row_names() && second->has_row_names())) return;
  std::vector<std::string> ours;
  std::vector<std::string> theirs;
  for (std::size_t row = 0; row < first->rows(); ++row) {
    ours.push_back(first->cells(row)[0]);
    theirs.push_back(second->cells(row)[0]);
  }
  const auto row = static_cast<std::size_t>(std::ranges::mismatch(ours, theirs).in1 - ours.begin());
  if (row == ours.size()) return;
  const std::string message =
      text(second->place(row), " is named '", theirs[row], "', but ", first->place(row),
           " is named '", ours[row], "'; put the rows in the same order");
  std::ranges::sort(ours);
  std::ranges::sort(theirs);
  // Only the same names in another order are a fault. Unrelated names say nothing about the order.
  if (ours == theirs) refuse(message);
}

}  // namespace sower::cli
