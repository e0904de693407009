#include "host/api/choices.hpp"

#include "host/solvers/passes.hpp"
#include "host/text.hpp"
#include "kernels/devices.hpp"

#include <algorithm>

namespace sower {
namespace {

bool needs_gpu(const Request& request) {
  const auto on_device = [](const Matrix& matrix) { return matrix.memory() == Memory::device; };
  const auto* matrix = std::get_if<CostMatrix>(&request.cost);
  const auto* custom = std::get_if<CustomCost>(&request.cost);
  return on_device(request.source.points) || on_device(request.source.weights.values()) ||
         on_device(request.support.points) || on_device(request.support.weights.values()) ||
         (matrix != nullptr && on_device(matrix->values)) ||
         (custom != nullptr && custom->functor && !custom->functor->runs_on_host());
}

bool gains_from_gpu(const Request& request) {
  // An estimate: below this the CPU is done in about the time of a sweep's launches and waits.
  constexpr double kFewestPairsForGpu = 1 << 20;
  const auto* custom = std::get_if<CustomCost>(&request.cost);
  if (custom != nullptr && !(custom->functor && custom->functor->runs_on_device())) return false;
  const auto size = [](const Measure& measure) {
    return static_cast<double>(std::max(measure.points.rows(), measure.weights.values().rows()));
  };
  const auto* matrix = std::get_if<CostMatrix>(&request.cost);
  const double pairs = matrix != nullptr
                           ? static_cast<double>(matrix->values.rows() * matrix->values.columns())
                           : size(request.source) * size(request.support);
  return pairs >= kFewestPairsForGpu;
}

}  // namespace

int cuda_device_count() { return kernels::find_cuda_devices().count; }

std::unique_ptr<Backend> open_device(const Request& request, const Options& options) {
  const Device& device = options.device;
  const bool on_gpu = device.kind == Device::Kind::automatic
                          ? needs_gpu(request) || device.stream != nullptr ||
                                (gains_from_gpu(request) && cuda_device_count() > 0)
                          : device.kind == Device::Kind::cuda;
  if (!on_gpu) return kernels::make_cpu_backend(options.threads);
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  if (device.ordinal < 0 || device.ordinal >= found.count) {
    throw DeviceError(
        text("device cuda:", device.ordinal, " is not available: ",
             found.count > 0 ? text("the last is cuda:", found.count - 1) : found.obstacle));
  }
  return kernels::make_cuda_backend(device.ordinal, device.stream);
}

double choose_tolerance(const Options& options, Index pairs) {
  if (options.stop.tolerance) return *options.stop.tolerance;
  if (std::holds_alternative<Sgd>(options.method)) return 1e-3;
  return pairs <= Index{1} << 26 ? 1e-10 : 1e-4;
}

/// sgd is never chosen: no benchmark case has it ahead. Multiscale ends as warm-started Sinkhorn
/// when its levels cannot reach the tolerance, so choosing it wrongly costs only its first levels.
Method choose_method(const Problem& problem, const Method& asked, double tolerance) {
  const auto* automatic = std::get_if<Auto>(&asked);
  if (automatic == nullptr) return asked;
  // A level costs at least its cells and probes for every point, and its set-up about as much.
  const double pairs_per_point =
      static_cast<double>(pairs_per_pass(problem)) / static_cast<double>(problem.points());
  const double needed = tolerance >= 1e-6 ? 2048 : 8192;
  const bool gpu = problem.backend().capabilities().gpu;
  if (pairs_per_point < (gpu ? 16 : 1) * needed) return Sinkhorn{};
  return Multiscale{automatic->seed};
}

}  // namespace sower
