#pragma once

// Stands in for the Thrust calls that sower makes. Thrust's own host systems would run for_each in
// one thread, where no race could show, and would accept host pointers.

#include "tests/emulator/prelude.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <vector>

namespace thrust {

struct system_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class Integer>
struct counting_iterator {
  explicit counting_iterator(Integer start) : first(start) {}
  Integer first;
};

namespace cuda {

template <class Allocator>
struct par_nosync {
  explicit par_nosync(Allocator& memory) : allocator(&memory) {}

  [[nodiscard]] par_nosync on(cudaStream_t given) const {
    par_nosync policy = *this;
    policy.stream = given;
    return policy;
  }

  Allocator* allocator;
  cudaStream_t stream = nullptr;
};

}  // namespace cuda

inline void throw_on_failure(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw system_error(cudaGetErrorString(status));
}

template <class T>
sower::emulator::Argument array_of(const T* first, std::ptrdiff_t count) {
  return std::as_bytes(std::span(first, count));
}

template <class Integer, class Function>
void each_index(Integer first, Integer count, Function function) {
  const Integer stride = Integer{gridDim.x} * blockDim.x;
  for (Integer i = Integer{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    function(first + i);
  }
}

template <class Policy, class Integer, class Function>
void for_each_n(const Policy& policy, counting_iterator<Integer> start, Integer count,
                Function function) {
  // Few threads, since each costs a switch of fibres; an odd number, so that the two sides of a
  // stride meet.
  constexpr unsigned kThreads = 7;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(count > kThreads ? 2 : 1);
  config.blockDim = dim3(kThreads);
  config.stream = policy.stream;
  throw_on_failure(
      cudaLaunchKernelEx(&config, each_index<Integer, Function>, start.first, count, function));
}

template <class Policy, class T>
void inclusive_scan(const Policy& policy, T* first, T* last, T* out) {
  policy.allocator->allocate(1024);
  throw_on_failure(sower::emulator::run_on_device(
      policy.stream, {array_of(first, last - first), array_of(out, last - first)},
      [&] { std::inclusive_scan(first, last, out); }));
}

template <class Policy, class Key, class Value>
void stable_sort_by_key(const Policy& policy, Key* keys, Key* end, Value* values) {
  const std::ptrdiff_t count = end - keys;
  policy.allocator->allocate(count * static_cast<std::ptrdiff_t>(sizeof(Key) + sizeof(Value)));
  const auto sort = [&] {
    std::vector<std::tuple<Key, std::ptrdiff_t, Value>> items(count);
    for (std::ptrdiff_t i = 0; i < count; ++i) items[i] = {keys[i], i, values[i]};
    std::ranges::sort(items);
    for (std::ptrdiff_t i = 0; i < count; ++i) std::tie(keys[i], std::ignore, values[i]) = items[i];
  };
  throw_on_failure(sower::emulator::run_on_device(
      policy.stream, {array_of(keys, count), array_of(values, count)}, sort));
}

}  // namespace thrust
