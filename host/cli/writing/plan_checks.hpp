#pragma once

#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// Refuses any file from the plan that could not be made.
void check_plan_outputs(const Arguments& arguments, const Inputs& inputs);

}  // namespace sower::cli
