#pragma once

#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// Refuses, before the solve, any output that could not be written after it.
void check_outputs(const Arguments& arguments, const Inputs& inputs, Console& console);

void check_comparison_outputs(const Arguments& arguments, const Inputs& inputs);

}  // namespace sower::cli
