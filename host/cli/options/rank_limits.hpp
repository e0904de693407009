#pragma once

#include "host/cli/common/arguments.hpp"

namespace sower::cli {

/// Refuses what needs the whole source in one process, if there are several.
void check_for_ranks(const Arguments& arguments);

}  // namespace sower::cli
