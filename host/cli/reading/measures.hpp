#pragma once

#include "host/cli/reading/row_values.hpp"

#include <functional>

namespace sower::cli {

/// A measure, with where in which file each of its numbers came from.
struct LoadedMeasure {
  Measure measure;
  /// Null where a cost matrix stands alone, for a stream, and for a support that is to be chosen.
  std::shared_ptr<const InputFile> file;
  Columns columns;
  /// Null for uniform weights, and for a picture's own.
  std::shared_ptr<const InputFile> weights_file;
  /// Empty when the weights are a file's one row.
  std::optional<std::size_t> weights_column;
  /// Its noise or labels.
  RowValues row_values;
  /// The rows that this rank takes.
  IndexRange part;
  /// The file's rows that became points. Empty if none was dropped.
  std::vector<std::size_t> kept;

  [[nodiscard]] std::size_t row_of(std::size_t point) const {
    return kept.empty() ? part.begin + point : kept[point];
  }
  [[nodiscard]] std::string weight_place(std::size_t row) const;
};

using OpenFile = std::function<FileHandle(const std::string& path)>;

/// Finds the weights that `option` was `given`: a column of the points' file, FILE or FILE:COLUMN.
void open_weights(LoadedMeasure& loaded, const std::string& given, const std::string& option,
                  const OpenFile& open);

/// Fills `loaded.measure` with this rank's rows of the files and columns that were chosen.
void read_measure(LoadedMeasure& loaded, bool drop_missing, const RankGroup& ranks);

/// The file's row for each point.
std::vector<std::size_t> rows_of_points(const LoadedMeasure& loaded);

}  // namespace sower::cli
