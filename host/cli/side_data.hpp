#pragma once

// Values that come beside a file's points, one for each row: sigmas and labels.

#include "host/cli/open_files.hpp"

namespace sower::cli {

struct SideData {
  /// Null where there are no such values.
  FileHandle file;
  Columns columns;
  bool is_text = false;

  /// The place of the row's missing value, or nothing.
  [[nodiscard]] std::string gap_in(std::size_t row) const;
};

/// Either a matrix of one row, or where each row's values are.
struct Sigmas {
  Matrix shared;
  SideData by_row;
};

Sigmas find_sigmas(const std::string& given, const FileHandle& points, OpenFiles& files);
/// `rows` are those of the file that became points.
Matrix read_sigmas(const Sigmas& sigmas, const std::vector<std::size_t>& rows);

/// `points` is null where a cost matrix stands alone.
SideData find_labels(const Arguments& arguments, const FileHandle& points, std::size_t count,
                     OpenFiles& files);

struct Labels {
  /// Ascending: as numbers if they all are, and otherwise as text.
  std::vector<std::string> classes;
  /// For each point, a position in `classes`.
  std::vector<std::int64_t> positions;
};

Labels read_labels(const SideData& labels, const std::vector<std::size_t>& rows);

/// Two classes that differ only in letter case or a final full stop, which is likely a slip.
std::optional<std::pair<std::string, std::string>> find_lookalikes(
    const std::vector<std::string>& classes);

}  // namespace sower::cli
