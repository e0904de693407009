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
};

Counters counters();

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
