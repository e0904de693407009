#include "bench/ceiling.hpp"

#include "bench/bare_loop.hpp"
#include "kernels/cpu/thread_pool.hpp"

#include <algorithm>

#ifdef SOWER_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

namespace sower::bench {
namespace {

/// Each a second.
struct Rates {
  double exponentials;
  double multiply_adds;
};

Rates cpu_rates() {
  const std::int64_t count = std::int64_t{1} << log_size(27);
  const auto seconds =
      best_seconds(5, {[=] { benchmark::DoNotOptimize(add_powers_of_two(count)); },
                       [=] { benchmark::DoNotOptimize(multiply_and_add(count)); }});
  const auto on_all_cores = static_cast<double>(count * kernels::cpu::ThreadPool(0).threads());
  return {on_all_cores / seconds[0], on_all_cores / seconds[1]};
}

Rates gpu_rates() {
#ifdef SOWER_WITH_CUDA
  const auto attribute = [](cudaDeviceAttr which) {
    int value = 0;
    if (cudaDeviceGetAttribute(&value, which, 0) != cudaSuccess) throw Error("the GPU is silent");
    return value;
  };
  const double cycles =
      1e3 * attribute(cudaDevAttrClockRate) * attribute(cudaDevAttrMultiProcessorCount);
  const int capability = 10 * attribute(cudaDevAttrComputeCapabilityMajor) +
                         attribute(cudaDevAttrComputeCapabilityMinor);
  // Results a cycle on one multiprocessor.
  return {16 * cycles, (capability <= 80 ? 64 : 128) * cycles};
#else
  throw Error("this build has no CUDA");
#endif
}

}  // namespace

double ceiling_of(const Run& run, int dimension) {
  const Rates rates = run.on_gpu() ? gpu_rates() : cpu_rates();
  return std::min(rates.exponentials, rates.multiply_adds / dimension);
}

}  // namespace sower::bench
