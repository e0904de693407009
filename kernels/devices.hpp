#pragma once

#include "kernels/backend.hpp"

namespace sower::kernels {

/// Plain scalar doubles on one thread: the oracle for the others. Tests and benchmarks only.
std::unique_ptr<Backend> make_reference_backend();

/// 0 threads means every core that the process may use.
std::unique_ptr<Backend> make_cpu_backend(int threads);
/// The instruction set that the CPU back end dispatches to.
std::string cpu_simd_target();

struct CudaDevices {
  int count = 0;
  /// Why the count is 0.
  std::string obstacle;
};

CudaDevices find_cuda_devices();
/// A null stream gets one of its own. Throws DeviceError.
std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream);

}  // namespace sower::kernels
