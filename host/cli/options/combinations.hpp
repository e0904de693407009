#pragma once

// Fills the fields that depend on several options, and refuses options that do not go together.

#include "host/cli/options/raw_options.hpp"

#include <CLI/App.hpp>

namespace sower::cli {

void join_parts(const CLI::App& given, const Parts& parts, Arguments& arguments);
void join_race(const CLI::App& given, const Parts& parts, Arguments& arguments);

}  // namespace sower::cli
