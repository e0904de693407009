#pragma once

// Included ahead of each .cu file, it lets g++ compile CUDA C++ for the emulator.

#include "tests/emulator/contexts.hpp"
#include "tests/emulator/runtime.hpp"

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <tuple>

#define SOWER_COMPILES_KERNELS
#define SOWER_GPU_NAME "emulator"

#undef __shared__
#undef __launch_bounds__
#undef __grid_constant__
#define __shared__ static thread_local
#define __launch_bounds__(...)
#define __grid_constant__
#define __CUDA_ARCH_LIST__ 750, 800, 900
#define dlopen ::sower::emulator::open_driver
#define dlsym ::sower::emulator::find_in_driver
#define cudaLaunchKernelEx ::sower::emulator::launch_kernel

inline void __syncthreads(std::source_location where = std::source_location::current()) {
  sower::emulator::barrier(false, where);
}

inline int __syncthreads_or(int vote,
                            std::source_location where = std::source_location::current()) {
  return sower::emulator::barrier(vote != 0, where) ? 1 : 0;
}

template <class T>
T __shfl_sync(unsigned /*every_lane*/, T value, int from_lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = sower::emulator::shuffle(bits, static_cast<unsigned>(from_lane));
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned every_lane, T value, int mask) {
  return __shfl_sync(every_lane, value, static_cast<int>(threadIdx.x) ^ mask);
}

template <class T>
T atomicAdd(T* address, T value) {
  if (sower::emulator::atomics_removed()) return (*address += value) - value;
  return std::atomic_ref(*address).fetch_add(value, std::memory_order_relaxed);
}

template <class T>
T atomicExch(T* address, T value) {
  return std::atomic_ref(*address).exchange(value, std::memory_order_relaxed);
}

inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }

namespace sower::emulator {

template <class T>
Argument bytes_of(T& argument) {
  // In a tuple an empty argument shares its byte with another, which clearing would corrupt.
  if constexpr (!std::is_empty_v<T>) __builtin_clear_padding(&argument);
  return std::as_bytes(std::span(&argument, 1));
}

template <class... Parameters, class... Arguments>
cudaError_t launch_kernel(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                          const Arguments&... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...));
  std::tuple<Parameters...> copies(arguments...);
  const auto bytes =
      std::apply([](auto&... copy) { return std::array{bytes_of(copy)...}; }, copies);
  const auto body = [&] { std::apply(kernel, copies); };
  const auto run = [](const void* closure) { (*static_cast<decltype(body)*>(closure))(); };
  return launch(*config, bytes, {run, &body});
}

}  // namespace sower::emulator
