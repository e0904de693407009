#include "host/cli/reading/columns.hpp"

#include "host/cli/common/lists.hpp"
#include "host/core/text.hpp"
#include "host/io/numbers.hpp"

#include <algorithm>
#include <numeric>

namespace sower::cli {

std::optional<std::size_t> find_column(const InputFile& file, const std::string& word) {
  Columns found;
  for (std::size_t k = 0; k < file.names().size(); ++k) {
    if (io::lower_case(file.names()[k]) == io::lower_case(word)) found.push_back(k);
  }
  if (found.size() > 1)
    std::erase_if(found, [&](std::size_t k) { return file.names()[k] != word; });
  if (found.size() > 1)
    refuse(file.name(), " has ", found.size(), " columns named '", word, "'; give a number from 1");
  if (found.size() == 1 && !word.empty()) return found[0];
  const double number = io::is_integer(word) ? io::plain_number(word) : 0;
  if (number < 1 || number > static_cast<double>(file.width())) return std::nullopt;
  return static_cast<std::size_t>(number) - 1;
}

Columns listed_columns(const InputFile& file, const std::string& list, const std::string& option) {
  Columns columns;
  for (const std::string& word : split_at_commas(list)) {
    const std::size_t dash = word.find('-');
    std::optional<std::size_t> first = find_column(file, word);
    std::optional<std::size_t> last = first;
    if (!first && dash != std::string::npos) {
      first = find_column(file, word.substr(0, dash));
      last = find_column(file, word.substr(dash + 1));
    }
    if (!first || !last || *last < *first) {
      refuse(option, ": ", file.name(), " has no column '", word, "'; ", available_columns(file));
    }
    for (std::size_t k = *first; k <= *last; ++k) {
      if (std::ranges::count(columns, k) > 0)
        refuse(option, " lists column ", file.column_label(k), " twice");
      columns.push_back(k);
    }
  }
  return columns;
}

std::string available_columns(const InputFile& file) {
  Columns all(file.width());
  std::iota(all.begin(), all.end(), 0);
  return file.names().empty()
             ? text("its columns have no names, and are numbered from 1 to ", file.width())
             : text("its columns, numbered from 1, are ", file.column_labels(all));
}

}  // namespace sower::cli
