#pragma once

#include "kernels/buffer.hpp"
#include "kernels/cuda/atomic_steps.cuh"

#include <cstddef>

namespace sower::kernels::cuda {

/// Queues a batch of crossed draws. `scratch` grows as needed, and serves the next batch too.
void launch_crossing(const Context& context, const StepLaunch& steps, Index most_in_flight,
                     Buffer<std::byte>& scratch);

}  // namespace sower::kernels::cuda
