#pragma once

// The weights and the map, in the format that a file's name asks for.

#include "host/cli/inputs.hpp"
#include "host/cli/results.hpp"

namespace sower::cli {

/// Refuses, before the solve, any output that could not be written after it.
void check_outputs(const Arguments& arguments, const Inputs& inputs);

std::string encode_weights(const std::string& path, const LoadedMeasure& support,
                           const Results& results);
std::string encode_map(const std::string& path, const Inputs& inputs, const Matrix& map);

}  // namespace sower::cli
