#pragma once

#include "host/cli/reading/inputs.hpp"

#include <atomic>

namespace sower::cli {

/// Races the methods, prints their table and writes their curves. `inputs` is empty for made
/// problems. Returns false if it was interrupted.
bool run_comparison(const Arguments& arguments, const Inputs& inputs, Console& console,
                    const std::atomic<bool>& interrupted);

}  // namespace sower::cli
