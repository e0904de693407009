#pragma once

#include "host/cli/common/results.hpp"

namespace sower::cli {

/// A row for each progress report.
std::string trace_csv(const Results& results);
/// A row for each point of each curve.
std::string curves_csv(const Comparison& comparison);

}  // namespace sower::cli
