#pragma once

#include "kernels/backend.hpp"
#include "kernels/cuda/driver.cuh"
#include "kernels/launch_tuning.hpp"

#include <sower/errors.hpp>

#include <cuda_runtime.h>

#include <string>

namespace sower::kernels::cuda {

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // reported here, so the caller's next CUDA call must not see it
  throw DeviceError(std::string("CUDA failed ") + doing + ": " + cudaGetErrorString(status));
}

/// Where work runs. `backend` provides its memory.
struct Context {
  Backend* backend = nullptr;
  int ordinal = 0;
  CUcontext primary = nullptr;
  cudaStream_t stream = nullptr;
  Index multiprocessors = 1;
  LaunchTuning tuning{};

  /// The one launch site. It queues the kernel and does not wait.
  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), dim3 blocks, int threads,
              const Arguments&... arguments) const {
    cudaLaunchConfig_t config{};
    config.gridDim = blocks;
    config.blockDim = dim3(static_cast<unsigned>(threads));
    config.stream = stream;
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "to launch a kernel");
  }
};

inline dim3 grid_of(Index x, Index y = 1, Index z = 1) {
  return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

__device__ inline Index thread_in_grid() {
  return static_cast<Index>(blockIdx.x) * blockDim.x + threadIdx.x;
}

__device__ inline Index threads_in_grid() { return static_cast<Index>(gridDim.x) * blockDim.x; }

template <class Element>
__global__ void each_element(Index count, Element element) {
  const Index i = thread_in_grid();
  if (i < count) element(i);
}

/// For the stages inside a back-end call.
template <class Element>
void launch_each(const Context& context, Index count, const Element& element) {
  constexpr int kThreads = 128;
  context.launch(each_element<Element>, grid_of(divide_up(count, kThreads)), kThreads, count,
                 element);
}

/// 16 bytes, which the compiler moves with one instruction.
template <class Real>
struct alignas(16) Packet {
  static constexpr int kSize = 16 / sizeof(Real);
  Real values[kSize];
};

}  // namespace sower::kernels::cuda
