#pragma once

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

#include <atomic>

namespace sower::cli {

/// One result for each of the inputs' members.
Results solve_members(const Arguments& arguments, const Inputs& inputs, Console& console,
                      const std::atomic<bool>& interrupted);

}  // namespace sower::cli
