#pragma once

#include "host/cli/console.hpp"
#include "host/cli/inputs.hpp"

#include <atomic>

namespace sower::cli {

/// Refuses, before the race, any output that could not be written after it.
void check_comparison_outputs(const Arguments& arguments, const Inputs& inputs);

/// Races the methods, prints their table and writes their curves. `inputs` is empty for made
/// problems. Returns false if it was interrupted.
bool run_comparison(const Arguments& arguments, const Inputs& inputs, Console& console,
                    const std::atomic<bool>& interrupted);

}  // namespace sower::cli
