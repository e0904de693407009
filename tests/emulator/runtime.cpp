// The CUDA runtime's functions, as far as sower and its tests call them. Work runs at once, but a
// copy to the host arrives only when its stream is waited for.

#include "tests/emulator/runtime.hpp"

#include "tests/emulator/contexts.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/emulator/memory.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <list>
#include <mutex>
#include <utility>
#include <vector>

struct CUstream_st {
  struct Delivery {
    void* to;
    std::vector<std::byte> bytes;
  };

  int device = 0;
  bool blocking = true;
  std::vector<Delivery> deliveries{};
};

namespace sower::emulator {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

Model default_model() { return std::getenv("SOWER_EMULATE_H100") != nullptr ? kH100 : Model(); }

struct Machine {
  std::mutex mutex;
  DeviceMemory memory;
  CUstream_st default_stream;
  std::list<CUstream_st> streams;
  Counters counters;
  std::int64_t calls_to_failure = -1;
  std::size_t memory_limit = kUnlimited;
  Model model = default_model();
  std::size_t reserved = 0;
  /// What the pool cannot give back: that in use, or freed since the last wait.
  std::size_t outstanding = 0;
};

Machine& machine() {
  static Machine instance;
  return instance;
}

std::atomic<std::int64_t> swaps{0};
thread_local cudaError_t last_error = cudaSuccess;

/// A call that releases something cannot be made to fail: nobody could act on that.
template <class Body>
cudaError_t sure_call(const Body& body) {
  const std::scoped_lock lock(machine().mutex);
  const cudaError_t status = body(machine());
  if (status == cudaSuccess) return status;
  // As compute-sanitizer's memcheck does.
  if (std::getenv("SOWER_FAILED_CALLS_ARE_FATAL") != nullptr) {
    static_cast<void>(std::fputs("a CUDA call failed\n", stderr));
    std::_Exit(1);
  }
  return last_error = status;
}

template <class Body>
cudaError_t call(const Body& body) {
  return sure_call([&](Machine& m) {
    ++m.counters.calls;
    return m.calls_to_failure-- == 0 ? cudaErrorUnknown : body(m);
  });
}

/// Null unless the stream lives on the current device.
CUstream_st* find_stream(Machine& m, cudaStream_t stream) {
  ensure_context();
  if (stream == nullptr) return &m.default_stream;
  const bool live = std::ranges::any_of(m.streams, [&](const auto& s) { return &s == stream; });
  return live && stream->device == current_device() ? stream : nullptr;
}

template <class Body>
cudaError_t queue(cudaStream_t handle, const Body& body) {
  return call([&](Machine& m) {
    CUstream_st* stream = find_stream(m, handle);
    if (stream == nullptr) return cudaErrorInvalidResourceHandle;
    m.counters.work_on_blocking_streams += stream->blocking ? 1 : 0;
    const DeviceMemory::Access access(m.memory);
    return body(m, *stream);
  });
}

bool within_limits(const cudaLaunchConfig_t& config) {
  const dim3 grid = config.gridDim;
  const dim3 block = config.blockDim;
  return grid.x >= 1 && grid.x <= 0x7FFFFFFF && grid.y >= 1 && grid.y <= 65535 && grid.z >= 1 &&
         grid.z <= 65535 && block.x >= 1 && block.x <= 1024 && block.y == 1 && block.z == 1;
}

bool holds_host_pointer(const Machine& m, Argument argument) {
  for (std::size_t at = 0; at + sizeof(void*) <= argument.size(); at += sizeof(void*)) {
    const void* word = nullptr;
    std::memcpy(static_cast<void*>(&word), &argument[at], sizeof word);
    // Heaps and stacks lie up here, where no count and no ordinary double does.
    const auto address = reinterpret_cast<std::uintptr_t>(word);
    const bool plausible = address >> 46U == 1;
    if (plausible && !m.memory.in_arena(word) && is_mapped(word)) return true;
  }
  return false;
}

int attribute_of(const Model& model, cudaDeviceAttr which, int device) {
  switch (which) {
    case cudaDevAttrMultiProcessorCount: return model.multiprocessors;
    case cudaDevAttrComputeCapabilityMajor: return model.capability / 10;
    case cudaDevAttrComputeCapabilityMinor: return model.capability % 10;
    case cudaDevAttrClockRate: return 1980000;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio: return 2;
    case cudaDevAttrMemoryPoolsSupported: return device == 0 ? 1 : 0;
    default: return -1;
  }
}

}  // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, std::span<const Argument> arguments,
                   Kernel kernel) {
  constexpr std::size_t kMostArgumentBytes = 4096;
  return queue(config.stream, [&](Machine& m, CUstream_st& /*stream*/) {
    ++m.counters.launches;
    std::size_t bytes = 0;
    for (const Argument argument : arguments) {
      if (holds_host_pointer(m, argument)) return cudaErrorIllegalAddress;
      bytes += argument.size();
    }
    if (!within_limits(config) || bytes > kMostArgumentBytes) return cudaErrorInvalidConfiguration;
    return run_grid(config.gridDim, config.blockDim, kernel) ? cudaSuccess : cudaErrorLaunchFailure;
  });
}

cudaError_t run_on_device(cudaStream_t stream, std::initializer_list<Argument> arrays,
                          const std::function<void()>& algorithm) {
  return queue(stream, [&](Machine& m, CUstream_st& /*stream*/) {
    for (const Argument array : arrays) {
      if (m.memory.device_of(array.data(), array.size()) != current_device()) {
        return cudaErrorIllegalAddress;
      }
    }
    algorithm();
    return cudaSuccess;
  });
}

Counters counters() {
  const std::scoped_lock lock(machine().mutex);
  Counters now = machine().counters;
  now.live_allocations = static_cast<std::int64_t>(machine().memory.allocations());
  now.live_streams = std::ssize(machine().streams);
  now.reserved_bytes = machine().reserved;
  now.swaps = swaps;
  return now;
}

void count_swap() { swaps.fetch_add(1, std::memory_order_relaxed); }

void describe_as(const Model& model) { machine().model = model; }
void fail_after(std::int64_t calls) { machine().calls_to_failure = calls; }
void limit_memory(std::size_t bytes) { machine().memory_limit = bytes; }

void reset() {
  fail_after(-1);
  limit_memory(kUnlimited);
  describe_as(default_model());
  machine().counters = {};
  swaps = 0;
}

}  // namespace sower::emulator

namespace emulator = sower::emulator;
using emulator::Machine;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorUnknown: return "an injected failure";
    case cudaErrorIllegalAddress: return "a host pointer where a device pointer belongs";
    case cudaErrorInvalidConfiguration: return "a launch beyond the limits";
    case cudaErrorLaunchFailure: return "a block's threads did not all reach a barrier";
    case cudaErrorInvalidResourceHandle: return "a stream that is not of the current device";
    case cudaErrorNoKernelImageForDevice: return "no kernel image";
    default: return "an invalid value";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = emulator::kDevices;
  return emulator::call([](Machine& /*m*/) { return cudaSuccess; });
}

cudaError_t cudaGetDevice(int* device) {
  *device = emulator::current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return emulator::call([&](Machine& /*m*/) {
    if (device < 0 || device >= emulator::kDevices) return cudaErrorInvalidDevice;
    emulator::select_device(device);
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr which, int device) {
  *value = emulator::attribute_of(emulator::machine().model, which, device);
  return emulator::call(
      [&](Machine& /*m*/) { return *value >= 0 ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* /*kernel*/) {
  emulator::ensure_context();
  return emulator::call([](Machine& m) {
    return m.model.loads_code ? cudaSuccess : cudaErrorNoKernelImageForDevice;
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  emulator::ensure_context();
  return emulator::call([&](Machine& m) {
    *stream = &m.streams.emplace_back(
        CUstream_st{emulator::current_device(), flags != cudaStreamNonBlocking});
    return cudaSuccess;
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  emulator::ensure_context();
  return emulator::sure_call([&](Machine& m) {
    const auto removed = m.streams.remove_if([&](const auto& s) { return &s == stream; });
    return removed == 1 ? cudaSuccess : cudaErrorInvalidResourceHandle;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  // A failed wait loses what was on its way, like a lost context.
  std::vector<CUstream_st::Delivery> deliveries;
  const cudaError_t found = emulator::sure_call([&](Machine& m) {
    CUstream_st* stream = emulator::find_stream(m, handle);
    if (stream == nullptr) return cudaErrorInvalidResourceHandle;
    deliveries.swap(stream->deliveries);
    return cudaSuccess;
  });
  return emulator::call([&](Machine& m) {
    ++m.counters.waits;
    m.outstanding = m.memory.held();
    for (const auto& [to, bytes] : deliveries) std::memcpy(to, bytes.data(), bytes.size());
    return found;
  });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps* /*properties*/) {
  emulator::ensure_context();
  return emulator::call([&](Machine& m) {
    *pool = reinterpret_cast<cudaMemPool_t>(&m.memory);
    return cudaSuccess;
  });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*which*/,
                                    void* /*value*/) {
  return emulator::call([](Machine& /*m*/) { return cudaSuccess; });
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  emulator::ensure_context();
  return emulator::call([&](Machine& m) {
    const bool allowed = bytes <= m.memory_limit && m.memory.held() <= m.memory_limit - bytes;
    *memory = allowed ? m.memory.allocate(bytes, emulator::current_device()) : nullptr;
    m.counters.peak_bytes = std::max(m.counters.peak_bytes, m.memory.held());
    return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
  });
}

cudaError_t cudaMallocFromPoolAsync(void** memory, std::size_t bytes, cudaMemPool_t /*pool*/,
                                    cudaStream_t /*stream*/) {
  const cudaError_t status = cudaMalloc(memory, bytes);
  return emulator::sure_call([status](Machine& m) {
    m.outstanding = std::max(m.outstanding, m.memory.held());
    m.reserved = std::max(m.reserved, m.outstanding);
    return status;
  });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, std::size_t kept) {
  emulator::ensure_context();
  return emulator::sure_call([kept](Machine& m) {
    m.reserved = std::min(m.reserved, std::max(kept, m.outstanding));
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* memory) {
  emulator::ensure_context();
  return emulator::sure_call(
      [&](Machine& m) { return m.memory.release(memory) ? cudaSuccess : cudaErrorInvalidValue; });
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t /*stream*/) { return cudaFree(memory); }

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t handle) {
  return emulator::queue(handle, [&](Machine& m, CUstream_st& stream) {
    const auto fits = [&](const void* memory, bool on_host) {
      return on_host ? !m.memory.in_arena(memory) : m.memory.device_of(memory, bytes).has_value();
    };
    const bool to_host = kind == cudaMemcpyDeviceToHost;
    if (!fits(to, to_host) || !fits(from, kind == cudaMemcpyHostToDevice)) {
      return cudaErrorInvalidValue;
    }
    if (to_host) {
      const auto* first = static_cast<const std::byte*>(from);
      stream.deliveries.push_back({to, {first, first + bytes}});
      std::memset(to, 0xFF, bytes);
    } else {
      std::memcpy(to, from, bytes);
    }
    return cudaSuccess;
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  emulator::ensure_context();
  return emulator::call([&](Machine& m) {
    const std::optional<int> device = m.memory.device_of(pointer, 1);
    attributes->type = device ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
    attributes->device = device.value_or(-1);
    return cudaSuccess;
  });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
