#pragma once

#include "host/cli/common/rank_group.hpp"
#include "host/io/delimiters.hpp"

#include <sower/sower.hpp>

namespace sower::cli {

enum class Command : std::uint8_t { estimate, transport, barycenter, deconvolve, mixture };
enum class ImageAs : std::uint8_t { colors, density, darkness };

/// What the user typed about one measure. A string is empty if its option was left out.
struct MeasureArguments {
  std::string points;
  std::string weights;
  std::string columns;
};

/// A deconvolution's noise. A matrix of likelihoods is read as a cost matrix is.
struct NoiseArguments {
  /// Without its values.
  Noise kind;
  /// The option that has those, and what followed it.
  std::string option;
  std::string given;
};

/// The files that come from the plan, and what they hold.
struct PlanArguments {
  /// Of a barycenter's sources, from 1.
  std::optional<std::int64_t> input;
  std::string map;
  std::string map_points;
  std::string partners;
  std::string entries;
  std::optional<std::int64_t> top;
  std::optional<double> threshold;
  std::optional<std::int64_t> samples;
  std::string product;
  std::string times;
  std::string transposed_times;
  std::string source_gradient;
  std::string support_gradient;
  std::string posterior;
  std::string predict;
  std::string predict_noise;
  std::vector<double> quantiles;
  std::vector<double> tails;
  std::string assignments;
  bool exact = false;
  bool approximate = false;

  /// From 0.
  [[nodiscard]] std::size_t input_index() const { return input.value_or(1) - 1; }
};

struct Arguments {
  Command command = Command::estimate;
  /// Several only for a barycenter.
  std::vector<MeasureArguments> sources;
  MeasureArguments support;
  std::string cost_matrix;
  Metric metric = Metric::sqeuclidean;
  ImageAs image_as = ImageAs::colors;
  io::TableHints hints;
  bool drop_missing = false;

  std::optional<double> epsilon;
  /// One entry for each solve.
  std::vector<std::optional<double>> etas;
  std::optional<double> relax_source;
  std::optional<double> relax_support;
  std::vector<double> theta;
  bool debiased = false;
  bool free_support = false;
  bool divergence = false;
  NoiseArguments noise;
  std::optional<CrossValidation> cross_validation;
  std::string labels;
  std::string components;
  std::vector<double> class_prior;
  /// The rows of the source to hold at a time.
  std::optional<std::int64_t> stream;
  /// The column whose values make a problem each.
  std::string by;
  Options options;
  std::uint64_t seed = 0;
  /// Only for `compare`, which sets `command` to estimate: the methods, and any generated problems.
  std::vector<Method> methods;
  std::optional<MadeProblems> made;

  std::string out;
  std::string out_support;
  PlanArguments plan;
  std::string report;
  std::string trace;
  std::string plot;
  bool quiet = false;
  /// About options that were given and have no effect.
  std::vector<std::string> warnings;

  [[nodiscard]] RankGroup ranks() const { return RankGroup(options.communicator); }
};

}  // namespace sower::cli
