#pragma once

// The weights, in the format that a file's name asks for.

#include "host/cli/formats.hpp"
#include "host/cli/results.hpp"

namespace sower::cli {

/// Refuses, before the solve, any output that could not be written after it.
void check_outputs(const Arguments& arguments, const Inputs& inputs, Console& console);

std::string encode_weights(const Arguments& arguments, const Inputs& inputs,
                           const Results& results);

}  // namespace sower::cli
