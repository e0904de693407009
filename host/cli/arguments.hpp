#pragma once

#include "host/io/delimiters.hpp"

#include <sower/sower.hpp>

namespace sower::cli {

enum class Command : std::uint8_t { estimate, transport };
enum class ImageAs : std::uint8_t { colors, density, darkness };

/// What the user typed about one measure. An empty text was left out.
struct MeasureArguments {
  std::string points;
  std::string weights;
  std::string columns;
};

struct Arguments {
  Command command = Command::estimate;
  MeasureArguments source;
  MeasureArguments support;
  std::string cost_matrix;
  Metric metric = Metric::sqeuclidean;
  ImageAs image_as = ImageAs::colors;
  io::TableHints hints;
  bool drop_missing = false;

  std::optional<double> epsilon;
  /// One entry for each solve.
  std::vector<std::optional<double>> etas;
  Options options;

  std::string out;
  std::string map;
  std::string report;
  std::string trace;
  std::string plot;
  bool quiet = false;
  /// Options that were given and have no effect.
  std::vector<std::string> remarks;
};

/// Empty after --help or --version. Throws InvalidInput.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

std::vector<std::string> split_at_commas(std::string_view list);

}  // namespace sower::cli
