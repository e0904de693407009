#pragma once

// The options, with their help.

#include "host/cli/options/raw_options.hpp"

#include <CLI/App.hpp>

namespace sower::cli {

/// Declares every option of a command that solves.
void declare_solve_options(CLI::App& app, Command command, Arguments& arguments, RawOptions& raw);
void declare_compare_options(CLI::App& app, Arguments& arguments, RawOptions& raw);

}  // namespace sower::cli
