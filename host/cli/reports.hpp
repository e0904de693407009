#pragma once

// What a solve says about itself, for people and for scripts.

#include "host/cli/inputs.hpp"
#include "host/cli/results.hpp"

namespace sower::cli {

std::string summary_text(const Result& result, const Inputs& inputs);
/// The last solve's keys; with several solves, also "path", which lists them all.
std::string report_json(const Results& results, const Inputs& inputs);
std::string trace_csv(const Results& results);

std::string comparison_json(const Comparison& comparison);
/// A row for each point of each curve.
std::string curves_csv(const Comparison& comparison);

}  // namespace sower::cli
