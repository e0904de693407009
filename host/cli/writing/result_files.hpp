#pragma once

// Each call writes all its files under temporary names before any replaces an old one.

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// Every rank calls it, and the first writes. It leaves out the files that come from the plan.
void write_results(const Arguments& arguments, const Inputs& inputs, const Results& results);
void write_batch(const Arguments& arguments, const Inputs& inputs, const Results& results);
void write_comparison(const Arguments& arguments, const Comparison& comparison);

}  // namespace sower::cli
