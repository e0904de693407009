#pragma once

#include <sower/options.hpp>

namespace sower::cli {

/// The whole command, on this rank if there is a communicator. Returns the exit status.
int run_command(int count, const char* const* words, const Communicator& communicator = {});

}  // namespace sower::cli
