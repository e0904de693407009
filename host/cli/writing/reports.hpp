#pragma once

// What --report holds.

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// The last solve's keys; with several solves, also "path", which lists them all.
std::string report_json(const Results& results, const Inputs& inputs);
/// "problems" lists each one's keys, after its label.
std::string batch_json(const Results& results, const Inputs& inputs);
std::string comparison_json(const Comparison& comparison);

}  // namespace sower::cli
