#pragma once

#include "host/cli/common/results.hpp"
#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// mu, the prior, the last nu and the convergence, as a PNG file. Beyond two dimensions it shows
/// the first two; without points, the weights against their position.
std::string plot_png(const Arguments& arguments, const Inputs& inputs, const Results& results);

}  // namespace sower::cli
