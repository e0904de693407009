#pragma once

#include "host/cli/reading/inputs.hpp"
#include "host/cli/reading/open_files.hpp"

namespace sower::cli {

/// Reads --predict into `new_points` and `new_noise`, with the columns of the source.
void load_new_observations(const Arguments& arguments, OpenFiles& files, Inputs& inputs);

}  // namespace sower::cli
