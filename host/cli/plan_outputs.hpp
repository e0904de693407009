#pragma once

// The files that take another pass over the pairs.

#include "host/cli/formats.hpp"
#include "host/cli/results.hpp"

namespace sower::cli {

struct PlanOutput {
  std::string option;
  std::string path;
  std::function<std::string(const Result&)> encode;
};

/// Those that were asked for. Refuses any that could not be made, so call it before the solve too.
std::vector<PlanOutput> plan_outputs(const Arguments& arguments, const Inputs& inputs);

double count_pairs(const Inputs& inputs, const Solution& solution);

}  // namespace sower::cli
