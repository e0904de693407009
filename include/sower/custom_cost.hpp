#pragma once

// The opt-in header for a cost of the caller's own. g++ compiles it for the CPU; nvcc, for the
// GPU as well.

#include <sower/cost.hpp>
#include <sower/detail/cost_functor.hpp>

#include <algorithm>
#include <atomic>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#if defined(__CUDACC__) && !defined(SOWER_COMPILES_KERNELS)
#include <cuda_runtime.h>
#define SOWER_COMPILES_KERNELS
#endif

#ifdef __CUDACC__
#define SOWER_HOST_DEVICE __host__ __device__
#else
/// Marks a functor's call operator, so that one source serves both nvcc and the host's compiler.
#define SOWER_HOST_DEVICE
#endif

namespace sower {
namespace detail {

/// Squares of more would overflow, so a functor's larger costs are taken as infinite.
inline constexpr double kLargestCost = 1e150;

template <class Functor>
inline constexpr bool kTakesPoints =
    std::is_invocable_v<const Functor&, const double*, const double*, int>;

/// Stores the cost of entry (r, c), and returns its fault code or 0. A faulty pair is stored as
/// forbidden, which keeps the arithmetic defined until the library reads the fault.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <class Functor>
SOWER_HOST_DEVICE unsigned long long store_cost(const Functor& functor, const CostRequest& request,
                                                std::int64_t r, std::int64_t c) {
  const std::int64_t i = request.rows[r];
  const std::int64_t j = request.columns[request.paired ? r : c];
  double cost = 0;
  if constexpr (kTakesPoints<Functor>) {
    cost = functor(request.source_points + i * request.dimension,
                   request.support_points + j * request.dimension, request.dimension);
  } else {
    cost = functor(i, j);
  }
  const bool valid = cost >= -DBL_MAX;
  request.costs[r * request.row_stride + c * request.column_stride] =
      valid && cost <= kLargestCost ? cost : HUGE_VAL;
  return valid ? 0 : 1 + static_cast<unsigned long long>(i << 32 | j);
}

template <class Functor>
class HostCostFunctor : public CostFunctor {
 public:
  explicit HostCostFunctor(Functor functor) : functor_(std::move(functor)) {}

  [[nodiscard]] bool takes_points() const override { return kTakesPoints<Functor>; }
  [[nodiscard]] bool runs_on_host() const override { return true; }
  [[nodiscard]] bool runs_on_device() const override { return false; }

  void evaluate_on_host(const CostRequest& request) const override {
    unsigned long long fault = 0;
    for (std::int64_t c = 0; c < request.column_count; ++c) {
      for (std::int64_t r = 0; r < request.row_count; ++r) {
        fault = std::max(fault, store_cost(functor_, request, r, c));
      }
    }
    if (fault != 0) std::atomic_ref(*request.fault).store(fault, std::memory_order_relaxed);
  }

  int evaluate_on_device(const CostRequest& /*request*/, void* /*stream*/) const override {
    return -1;
  }

 protected:
  [[nodiscard]] const Functor& functor() const { return functor_; }

 private:
  Functor functor_;
};

#ifdef SOWER_COMPILES_KERNELS
template <class Functor>
__global__ void store_costs(Functor functor, CostRequest request) {
  const std::int64_t entry = static_cast<std::int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (entry >= request.row_count * request.column_count) return;
  // Neighbouring threads write neighbouring costs.
  const bool rows_adjoin = request.row_stride == 1;
  const std::int64_t run = rows_adjoin ? request.row_count : request.column_count;
  const std::int64_t fast = entry % run;
  const std::int64_t slow = entry / run;
  const unsigned long long fault =
      store_cost(functor, request, rows_adjoin ? fast : slow, rows_adjoin ? slow : fast);
  if (fault != 0) atomicExch(request.fault, fault);
}

template <class Functor>
class DeviceCostFunctor final : public HostCostFunctor<Functor> {
 public:
  DeviceCostFunctor(Functor functor, bool runs_on_host)
      : HostCostFunctor<Functor>(std::move(functor)), runs_on_host_(runs_on_host) {}

  [[nodiscard]] bool runs_on_host() const override { return runs_on_host_; }
  [[nodiscard]] bool runs_on_device() const override { return true; }

  int evaluate_on_device(const CostRequest& request, void* stream) const override {
    constexpr unsigned kThreads = 256;
    const std::int64_t entries = request.row_count * request.column_count;
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>((entries + kThreads - 1) / kThreads));
    config.blockDim = dim3(kThreads);
    config.stream = static_cast<cudaStream_t>(stream);
    return cudaLaunchKernelEx(&config, store_costs<Functor>, this->functor(), request);
  }

 private:
  bool runs_on_host_;
};
#endif

}  // namespace detail

/// A cost that the CPU evaluates. `functor` is called from several threads at once, as either
///
///     double(const double* x, const double* y, int dimension)   with a point of each measure
///     double(std::int64_t i, std::int64_t j)                    with their indices
///
/// It may return +infinity to forbid a pair. NaN and -infinity are errors. A result keeps the
/// functor and calls it again, but cannot own what it points at: capture data by value.
template <class Functor>
CustomCost custom_cost(Functor functor) {
  return {std::make_shared<detail::HostCostFunctor<Functor>>(std::move(functor))};
}

#ifdef SOWER_COMPILES_KERNELS
/// Where the memory that a functor points at can be read from. It is declared only under nvcc.
enum class RunsOn : std::uint8_t {
  any_device,  ///< from the host and from the GPU, so either may solve
  gpu_only,    ///< from the GPU alone, so a solve on the CPU is refused
};

/// A cost that a GPU evaluates too. Its call operator is marked SOWER_HOST_DEVICE.
template <class Functor>
CustomCost custom_cost(Functor functor, RunsOn where) {
  static_assert(std::is_trivially_copyable_v<Functor>, "the functor is copied to the GPU");
  return {std::make_shared<detail::DeviceCostFunctor<Functor>>(std::move(functor),
                                                               where == RunsOn::any_device)};
}
#endif

}  // namespace sower
