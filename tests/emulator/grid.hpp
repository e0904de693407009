#pragma once

// Runs a grid of CUDA threads as fibres, with its blocks shared between two OS threads.

#include <vector_types.h>

#include <cstdint>
#include <source_location>

// Of the running CUDA thread.
extern thread_local constinit uint3 threadIdx;
extern thread_local constinit uint3 blockIdx;
extern thread_local constinit dim3 blockDim;
extern thread_local constinit dim3 gridDim;

namespace sower::emulator {

struct Kernel {
  void (*run)(const void* closure);
  const void* closure;
};

/// Returns false if a block's threads did not all reach the same barrier or shuffle.
bool run_grid(dim3 grid_size, dim3 block_size, Kernel kernel);

// For the running CUDA thread.
/// Returns whether any thread of the block voted true.
bool barrier(bool vote, std::source_location where);
std::uint64_t shuffle(std::uint64_t bits, unsigned from_lane);
bool atomics_removed();

}  // namespace sower::emulator
