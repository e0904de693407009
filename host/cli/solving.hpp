#pragma once

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

#include <atomic>

namespace sower::cli {

/// One solve for each eta. Each starts from the last, and they share the time limit.
Results solve_path(const Arguments& arguments, const Inputs& inputs, Console& console,
                   const std::atomic<bool>& interrupted);

}  // namespace sower::cli
