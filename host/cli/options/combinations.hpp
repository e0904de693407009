#pragma once

// Fills the fields that depend on several options, and refuses options that do not go together.

#include "host/cli/options/raw_options.hpp"

#include <CLI/App.hpp>

namespace sower::cli {

void combine_solve_options(const CLI::App& given, const RawOptions& raw, Arguments& arguments);
void combine_compare_options(const CLI::App& given, const RawOptions& raw, Arguments& arguments);

}  // namespace sower::cli
