#pragma once

#include "host/cli/reading/open_files.hpp"
#include "host/cli/reading/row_values.hpp"

namespace sower::cli {

/// `points` is null where a cost matrix stands alone.
RowValues find_labels(const Arguments& arguments, const FileHandle& points, std::size_t count,
                      OpenFiles& files);

struct Labels {
  /// Ascending: as numbers if they all are, and otherwise as text.
  std::vector<std::string> classes;
  /// For each point, a position in `classes`.
  std::vector<std::int64_t> positions;
  /// Two spellings that were taken for one number, such as 1.1 and 1.10.
  std::optional<std::pair<std::string, std::string>> merged;
};

/// Whether a label can be compared as this number. Doubles would merge long ids.
bool is_exact_label(double number);

Labels read_labels(const RowValues& labels, const std::vector<std::size_t>& rows);

/// Two classes that differ only in letter case or a final full stop, which is likely a typo.
std::optional<std::pair<std::string, std::string>> find_near_duplicates(
    const std::vector<std::string>& classes);

}  // namespace sower::cli
