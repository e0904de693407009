#pragma once

#include "host/cli/reading/measures.hpp"
#include "host/cli/reading/open_files.hpp"

namespace sower::cli {

/// The values of --sigma, --covariance, --exposure or --trials: either a matrix that all rows
/// share, or where each row's are.
struct NoiseValues {
  Matrix shared;
  RowValues by_row;
  /// Of the columns, where they may be matched to the coordinates.
  std::vector<std::string> names{};
};

NoiseValues find_noise(const NoiseArguments& noise, const FileHandle& points, OpenFiles& files);
/// Puts columns that have the coordinates' names in the coordinates' order.
void match_to_coordinates(const NoiseArguments& noise, NoiseValues& values,
                          const LoadedMeasure& points);
/// `rows` are those of the file that became points.
Matrix read_noise(const NoiseValues& values, const std::vector<std::size_t>& rows);

/// The same kind of noise, with these values.
Noise noise_with(Noise kind, const Matrix& values);

}  // namespace sower::cli
