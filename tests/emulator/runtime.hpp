#pragma once

// The parts of the emulated CUDA runtime that have no function in the real one's headers.

#include "tests/emulator/grid.hpp"

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>

namespace sower::emulator {

/// The bytes of one kernel argument, with its padding zeroed.
using Argument = std::span<const std::byte>;

/// Refuses what a GPU would: a shape beyond the limits, or an argument that holds a host pointer.
cudaError_t launch(const cudaLaunchConfig_t& config, std::span<const Argument> arguments,
                   Kernel kernel);

void count_swap();

/// Runs a library's algorithm as one step of the stream, if `arrays` are all device memory.
cudaError_t run_on_device(cudaStream_t stream, std::initializer_list<Argument> arrays,
                          const std::function<void()>& algorithm);

}  // namespace sower::emulator
