#pragma once

#include <sower/compare.hpp>

namespace sower::cli {

/// For each problem, the true error and the gradient norm against time: as SVG, or else as PNG.
std::string plot_curves(const Comparison& comparison, bool as_svg);

}  // namespace sower::cli
