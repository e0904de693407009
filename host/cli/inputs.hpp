#pragma once

#include "host/cli/chunks.hpp"
#include "host/cli/side_data.hpp"

#include <span>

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
  /// Its sigmas or labels.
  SideData beside;
  /// The rows that this rank takes.
  Part part;
  /// The file's rows that became points. Empty if none was dropped.
  std::vector<std::size_t> kept;

  [[nodiscard]] std::size_t row_of(std::size_t point) const {
    return kept.empty() ? part.begin + point : kept[point];
  }
  [[nodiscard]] std::string weight_place(std::size_t row) const;
};

struct Inputs {
  std::vector<LoadedMeasure> sources;
  /// Of a barycenter's inputs, those that this rank solves for. They are the last of `sources`:
  /// every rank also reads the first input, whose columns the others must match.
  Part own_inputs;
  std::size_t dropped_from_shard = 0;
  LoadedMeasure support;
  Cost cost;
  FileHandle cost_file;
  Columns cost_columns;
  Matrix sigma;
  Components components;
  FileHandle components_file;
  Columns components_columns;
  std::vector<std::string> classes;
  std::optional<Stream> stream;
  /// For --map-points, and for --times or --transposed-times.
  LoadedMeasure new_points;
  Matrix factor;
  FileHandle factor_file;
  Columns factor_columns;

  [[nodiscard]] std::span<const LoadedMeasure> own_sources() const {
    return std::span(sources).last(own_inputs.size());
  }
  /// Of the support's points, whether they were given or are to be chosen.
  [[nodiscard]] std::vector<std::string> coordinate_names() const;

  /// Every file that was read.
  std::vector<std::string> paths;
};

Inputs load_inputs(const Arguments& arguments, Console& console);

}  // namespace sower::cli
