#pragma once

#include "host/cli/columns.hpp"
#include "host/cli/console.hpp"

#include <memory>

namespace sower::cli {

/// A measure, with where in which file each of its numbers came from.
struct LoadedMeasure {
  Measure measure;
  /// Null where a cost matrix stands alone.
  std::shared_ptr<const InputFile> file;
  Columns columns;
  /// Null for uniform weights, and for a picture's own.
  std::shared_ptr<const InputFile> weights_file;
  /// Empty when the weights are a file's one row.
  std::optional<std::size_t> weights_column;
  /// The file's rows that became points. Empty if none was dropped.
  std::vector<std::size_t> kept;

  [[nodiscard]] std::size_t row_of(std::size_t point) const {
    return kept.empty() ? point : kept[point];
  }
  [[nodiscard]] std::string weight_place(std::size_t row) const;
};

struct Inputs {
  LoadedMeasure source;
  LoadedMeasure support;
  Cost cost;
  std::shared_ptr<const InputFile> cost_file;
  Columns cost_columns;
  /// Every file that was read.
  std::vector<std::string> paths;
};

Inputs load_inputs(const Arguments& arguments, Console& console);

}  // namespace sower::cli
