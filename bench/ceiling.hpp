#pragma once

#include "bench/harness.hpp"

namespace sower::bench {

/// The pairs a second that the whole device could not exceed in floats, at one exponential and
/// `dimension` multiply-adds a pair. Measured on the CPU; calculated from a GPU's clock.
double ceiling_of(const Run& run, int dimension);

}  // namespace sower::bench
