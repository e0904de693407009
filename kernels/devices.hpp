#pragma once

#include "kernels/backend.hpp"
#include "kernels/launch_tuning.hpp"

#include <sower/errors.hpp>

namespace sower::kernels {

/// Plain scalar doubles on one thread: the oracle for the others. Tests and benchmarks only.
std::unique_ptr<Backend> make_reference_backend();

/// For one AVX2 core. The same figures for any thread count keep a solve's path the same.
inline constexpr Capabilities kCpuCapabilities{.pairs_per_second = 3.5e9,
                                               .samples_per_second = 1e8,
                                               .double_penalty = 3,
                                               .largest_block = 2048};

/// `capability` is 10 * major + minor, and `double_ratio` how many times slower doubles are.
constexpr Capabilities gpu_capabilities(int multiprocessors, int capability, int double_ratio) {
  constexpr double kPairsPerMultiprocessor = 1.9e10;   // 11 of its 16 exponentials a clock
  constexpr double kSamplesPerMultiprocessor = 3.8e7;  // an estimate from its cache traffic
  constexpr double kLaunchSeconds = 4e-6;              // an estimate
  return {.gpu = true,
          .tensor_cores = capability >= 80,
          .pairs_per_second = kPairsPerMultiprocessor * multiprocessors,
          .samples_per_second = kSamplesPerMultiprocessor * multiprocessors,
          .double_penalty = 3.0 * double_ratio,
          .smallest_block = 128,
          .largest_block = 512,
          .draws_to_fill = LaunchTuning{}.sample_threads_per_multiprocessor * multiprocessors,
          .launch_seconds = kLaunchSeconds};
}

/// 0 threads means every core that the process may use. Tests give it a GPU's capabilities, to see
/// at full size what the solvers would choose there.
std::unique_ptr<Backend> make_cpu_backend(int threads,
                                          const Capabilities& capabilities = kCpuCapabilities);
/// The instruction set that the CPU back end dispatches to.
std::string cpu_simd_target();

/// A GPU that this build has no code for.
class UnsupportedDevice : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

struct CudaDevices {
  int count = 0;
  /// Why the count is 0.
  std::string obstacle;
};

CudaDevices find_cuda_devices();
/// Whether this process has already paid for a context on the device. Asking costs nothing.
bool has_cuda_context(int ordinal);
/// A null stream gets one of its own. Throws DeviceError.
std::unique_ptr<Backend> make_cuda_backend(int ordinal, void* stream,
                                           const LaunchTuning& tuning = {});

}  // namespace sower::kernels
