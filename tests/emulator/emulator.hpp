#pragma once

// What a test can ask of the emulated GPU, which runs the real kernel source on the CPU.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sower::emulator {

inline constexpr int kDevices = 2;

struct Counters {
  std::int64_t calls = 0;
  std::int64_t launches = 0;
  /// Launches and copies on the default stream, or on one that cudaStreamCreate made.
  std::int64_t work_on_blocking_streams = 0;
  std::int64_t waits = 0;
  std::int64_t live_allocations = 0;
  std::int64_t live_streams = 0;
  std::size_t peak_bytes = 0;
  /// What the memory pool holds on to, in use or not.
  std::size_t reserved_bytes = 0;
  /// Compare-and-swaps that succeeded, on any address. How many fail depends on the host's timing.
  std::int64_t swaps = 0;
};

Counters counters();

/// What the devices say of themselves.
struct Model {
  /// So few make small problems fill the grid, and loop over it.
  int multiprocessors = 2;
  /// As 10 * major + minor.
  int capability = 90;
  bool loads_code = true;
};

inline constexpr Model kH100{.multiprocessors = 132};

/// Until reset(). The default is an H100 if SOWER_EMULATE_H100 is set.
void describe_as(const Model& model);

/// As in CUDA 12, selecting a device creates its context, and so does any call that needs one.
bool has_context(int device);
/// As in a process that has not yet used CUDA.
void forget_contexts();

/// The runtime call after `calls` more fails, once. A negative number disarms it.
void fail_after(std::int64_t calls);
void limit_memory(std::size_t bytes);
/// Lifts both of those, and zeroes the counters of events.
void reset();

/// Mutations that the harness must catch: kernels then run as if the barriers in this source file
/// were deleted, or as if their atomics were plain reads and writes.
void remove_barriers_in(std::string_view file);
void remove_atomics();

}  // namespace sower::emulator
