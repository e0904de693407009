#include "host/api/choices.hpp"

#include "host/solvers/passes.hpp"
#include "host/text.hpp"
#include "kernels/devices.hpp"

#include <sower/detail/communicator.hpp>

#include <algorithm>

namespace sower {
namespace {

bool needs_gpu(const Given& given) {
  const auto on_device = [](const Matrix& matrix) { return matrix.memory() == Memory::device; };
  const auto has_device_memory = [&](const Measure& measure) {
    return on_device(measure.points) || on_device(measure.weights.values());
  };
  const auto* matrix = std::get_if<CostMatrix>(&given.cost);
  const auto* custom = std::get_if<CustomCost>(&given.cost);
  const auto* components = std::get_if<Matrix>(&given.components);
  return std::ranges::any_of(given.sources, has_device_memory) ||
         has_device_memory(given.support) || on_device(given.sigma) ||
         on_device(given.class_prior.values()) ||
         (components != nullptr && on_device(*components)) ||
         (matrix != nullptr && on_device(matrix->values)) ||
         (custom != nullptr && custom->functor && !custom->functor->runs_on_host());
}

bool gains_from_gpu(const Given& given) {
  // An estimate: below this the CPU is done in about the time of a sweep's launches and waits.
  constexpr double kFewestPairsForGpu = 1 << 20;
  constexpr double kUsualChosenSupport = 1024;
  const auto* custom = std::get_if<CustomCost>(&given.cost);
  if (custom != nullptr && !(custom->functor && custom->functor->runs_on_device())) return false;
  if (const auto* matrix = std::get_if<CostMatrix>(&given.cost)) {
    return static_cast<double>(matrix->values.rows() * matrix->values.columns()) >=
           kFewestPairsForGpu;
  }
  const auto size = [](const Measure& measure) {
    return static_cast<double>(std::max(measure.points.rows(), measure.weights.values().rows()));
  };
  double rows = 0;
  for (const Measure& source : given.sources) rows += size(source);
  return rows * (size(given.support) > 0 ? size(given.support) : kUsualChosenSupport) >=
         kFewestPairsForGpu;
}

}  // namespace

int cuda_device_count() { return kernels::find_cuda_devices().count; }

std::unique_ptr<Backend> open_device(const Request& request, const Options& options,
                                     const Ranks& ranks) {
  Device device = options.device;
  const bool placed = needs_gpu(request.given) || device.stream != nullptr;
  bool on_gpu = device.kind == Device::Kind::cuda;
  // The ranks take one kind of device, since they must round alike.
  if (const bool automatic = device.kind == Device::Kind::automatic; ranks.any(automatic)) {
    const bool needed = ranks.any(automatic ? placed : on_gpu);
    on_gpu = needed ||
             (ranks.any(gains_from_gpu(request.given)) && !ranks.any(cuda_device_count() == 0));
    if (!automatic) on_gpu = device.kind == Device::Kind::cuda;
  }
  if (ranks.any(on_gpu) && !on_gpu) refuse("the ranks must all solve on GPUs, or all on the CPU");
  if (!on_gpu) return kernels::make_cpu_backend(options.threads);
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  if (ranks.several() && !placed && device.ordinal == 0 && found.count > 0) {
    device.ordinal = options.communicator->local_rank() % found.count;
  }
  if (device.ordinal < 0 || device.ordinal >= found.count) {
    throw DeviceError(
        text("device cuda:", device.ordinal, " is not available: ",
             found.count > 0 ? text("the last is cuda:", found.count - 1) : found.obstacle));
  }
  return kernels::make_cuda_backend(device.ordinal, device.stream);
}

double choose_tolerance(const Request& request, const Options& options, Index pairs) {
  if (options.stop.tolerance) return *options.stop.tolerance;
  if (request.stream != nullptr)
    return std::holds_alternative<Draws>(*request.stream) ? 1e-3 : 1e-4;
  if (std::holds_alternative<Sgd>(options.method) && request.eta != 0) return 1e-3;
  return pairs <= Index{1} << 26 ? 1e-10 : 1e-4;
}

/// sgd is never chosen: no benchmark case has it first. Multiscale ends as warm-started Sinkhorn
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
