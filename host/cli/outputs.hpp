#pragma once

// The weights, in the format that a file's name asks for.

#include "host/cli/formats.hpp"
#include "host/cli/results.hpp"

namespace sower::cli {

/// Refuses, before the solve, any output that could not be written after it.
void check_outputs(const Arguments& arguments, const Inputs& inputs, Console& console);

/// Each output is an option and its path, which must be writable, and no input's or other output's.
void check_places(const Inputs& inputs,
                  const std::vector<std::pair<std::string, std::string>>& outputs);

std::string encode_weights(const Arguments& arguments, const Inputs& inputs,
                           const Results& results);

}  // namespace sower::cli
