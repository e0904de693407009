#pragma once

#include "host/cli/common/arguments.hpp"

namespace sower::cli {

/// Options as they were given, which are then combined into the fields of Arguments.
struct RawOptions {
  MeasureArguments source;
  std::vector<std::string> sources;
  std::vector<std::string> source_weights;
  std::optional<ImageAs> image_as;
  std::vector<double> etas;
  bool eta_by_cv = false;
  std::optional<std::int64_t> folds;
  /// That of --noise, and each option that gave a noise's values.
  std::optional<Noise> noise_kind;
  std::vector<NoiseArguments> noises;
  Sgd sgd;
  bool dense_sweeps = false;
  std::optional<std::int64_t> threads;
  Checkpoint checkpoint;
  std::vector<std::int64_t> points;
  std::vector<std::int64_t> dimensions;
};

}  // namespace sower::cli
