#pragma once

#include "host/cli/common/console.hpp"
#include "host/cli/reading/measures.hpp"
#include "host/cli/reading/members.hpp"
#include "host/cli/reading/stream.hpp"

#include <span>

namespace sower::cli {

struct Inputs {
  std::vector<LoadedMeasure> sources;
  /// Of a barycenter's inputs, those that this rank solves for. They are the last of `sources`:
  /// every rank also reads the first input, whose columns the others must match.
  IndexRange own_inputs;
  std::size_t dropped_from_shard = 0;
  LoadedMeasure support;
  Cost cost;
  FileHandle cost_file;
  Columns cost_columns;
  /// For a deconvolution, with the option that gave it.
  Noise noise;
  std::string noise_option;
  Components components;
  FileHandle components_file;
  Columns components_columns;
  std::vector<std::string> classes;
  std::optional<Stream> stream;
  /// For --by.
  std::vector<BatchMember> members;
  /// For --map-points or --predict, and for --times or --transposed-times.
  LoadedMeasure new_points;
  std::optional<Noise> new_noise;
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
