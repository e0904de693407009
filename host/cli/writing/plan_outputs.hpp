#pragma once

// The files that take another pass over the pairs.

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

struct PlanOutput {
  std::string option;
  std::string path;
  std::function<std::string(const Result&)> encode;
};

/// Those that were asked for, which must have passed check_plan_outputs().
std::vector<PlanOutput> plan_outputs(const Arguments& arguments, const Inputs& inputs);

}  // namespace sower::cli
