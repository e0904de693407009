#include "host/api/choices.hpp"

#include "host/core/text.hpp"
#include "host/problem/extent.hpp"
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
         has_device_memory(given.support) || (given.noise && on_device(values_of(*given.noise))) ||
         on_device(given.class_prior.values()) ||
         (components != nullptr && on_device(*components)) ||
         (matrix != nullptr && on_device(matrix->values)) ||
         (custom != nullptr && custom->functor && !custom->functor->runs_on_host());
}

bool can_use_gpu(const Given& given) {
  const auto* custom = std::get_if<CustomCost>(&given.cost);
  return custom == nullptr || (custom->functor && custom->functor->runs_on_device());
}

/// Estimates, until a GPU has been timed.
bool gains_from_gpu(std::span<const Request> requests, int ordinal) {
  // Below this the CPU is done in about the time of a sweep's launches and waits.
  constexpr double kFewestPairsForGpu = 1 << 20;
  // Starting the driver and creating a context, which a process pays for once.
  constexpr double kContextSeconds = 0.4;
  constexpr double kUsualSweeps = 10;
  double pairs = 0;
  double cpu_seconds = 0;
  for (const Request& request : requests) {
    const Given& given = request.given;
    if (!can_use_gpu(given)) return false;
    const auto dimension =
        static_cast<int>(given.sources.empty() ? 0 : given.sources[0].points.columns());
    pairs += pairs_of(given);
    cpu_seconds +=
        kUsualSweeps * pairs_of(given) * kernels::kCpuCapabilities.pair_seconds(dimension);
  }
  if (pairs < kFewestPairsForGpu) return false;
  return cpu_seconds >= kContextSeconds || kernels::has_cuda_context(ordinal);
}

std::unique_ptr<Backend> open_gpu(const Device& device) {
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  if (device.ordinal < 0 || device.ordinal >= found.count) {
    throw DeviceError(
        text("device cuda:", device.ordinal, " is not available: ",
             found.count > 0 ? text("the last is cuda:", found.count - 1) : found.obstacle));
  }
  return kernels::make_cuda_backend(device.ordinal, device.stream);
}

/// Null, with a warning, where there is a GPU that this build cannot run on.
std::unique_ptr<Backend> try_gpu(const Device& device, const Warn& warn) {
  try {
    return open_gpu(device);
  } catch (const kernels::UnsupportedDevice& error) {
    if (warn) warn(text("the CPU is used, since ", error.what()));
    return nullptr;
  }
}

}  // namespace

double pairs_of(const Given& given) {
  constexpr double kUsualChosenSupport = 1024;
  if (const std::optional<Matrix> matrix = given.matrix())
    return static_cast<double>(matrix->rows() * matrix->columns());
  const auto size = [](const Measure& measure) {
    return static_cast<double>(std::max(measure.points.rows(), measure.weights.values().rows()));
  };
  double rows = 0;
  for (const Measure& source : given.sources) rows += size(source);
  return rows * (size(given.support) > 0 ? size(given.support) : kUsualChosenSupport);
}

int cuda_device_count() { return kernels::find_cuda_devices().count; }

std::unique_ptr<Backend> open_device(std::span<const Request> requests, const Options& options,
                                     const Ranks& ranks, const Warn& warn) {
  Device device = options.device;
  const bool placed =
      std::ranges::any_of(requests, needs_gpu, &Request::given) || device.stream != nullptr;
  bool on_gpu = device.kind == Device::Kind::cuda;
  bool needed = true;
  // The ranks take one kind of device, since they must round alike.
  if (const bool automatic = device.kind == Device::Kind::automatic; ranks.any(automatic)) {
    needed = ranks.any(automatic ? placed : on_gpu);
    on_gpu = needed || (ranks.any(gains_from_gpu(requests, device.ordinal)) &&
                        !ranks.any(cuda_device_count() == 0));
    if (!automatic) on_gpu = device.kind == Device::Kind::cuda;
  }
  if (ranks.any(on_gpu) && !on_gpu) refuse("the ranks must all solve on GPUs, or all on the CPU");
  if (!on_gpu) return kernels::make_cpu_backend(options.threads);
  if (ranks.several() && !placed && device.ordinal == 0 && cuda_device_count() > 0) {
    device.ordinal = options.communicator->local_rank() % cuda_device_count();
  }
  if (needed) return open_gpu(device);
  std::unique_ptr<Backend> gpu = try_gpu(device, warn);
  return ranks.any(gpu == nullptr) ? kernels::make_cpu_backend(options.threads) : std::move(gpu);
}

Device gpu_if_any(const Request& request, const Options& options) {
  const Device& asked = options.device;
  if (asked.kind != Device::Kind::automatic) return asked;
  const bool gpu = needs_gpu(request.given) || asked.stream != nullptr ||
                   (can_use_gpu(request.given) && cuda_device_count() > 0 &&
                    try_gpu(asked, [&](const Message& warning) {
                      pass_warning(options.on_warning, warning);
                    }) != nullptr);
  return gpu ? Device::cuda(asked.ordinal, asked.stream) : Device::cpu();
}

double choose_tolerance(const Request& request, const Options& options, Index pairs) {
  // What sampling reaches in seconds; what a level or a few dear sweeps do; and what sweeps prove
  // where they take only moments.
  constexpr double kSampled = 1e-3;
  constexpr double kLarge = 1e-4;
  constexpr double kSmall = 1e-10;
  // A log-likelihood is off by this times the observations, and Newton's last steps are cheap.
  constexpr double kLikelihood = 1e-8;
  if (options.stop.tolerance) return *options.stop.tolerance;
  if (finds_own_atoms(request)) return kLikelihood;
  if (request.given.noise && request.eta == 0 && pairs > kMostPairsOfSmall) return kLikelihood;
  if (request.stream != nullptr)
    return std::holds_alternative<Draws>(*request.stream) ? kSampled : kLarge;
  if (std::holds_alternative<Sgd>(options.method) && request.eta != 0) return kSampled;
  return pairs <= kMostPairsOfSmall ? kSmall : kLarge;
}

ObjectiveGoal choose_objective_goal(const Request& request, const Options& options,
                                    const Problem& problem) {
  constexpr double kShareOfObjective = 1e-3;
  // No error is a share of 0. So an objective this small beside epsilon and the cost counts as 0.
  constexpr double kNegligibleObjective = 1e-9;
  if (request.objective_tolerance) return {.floor = *request.objective_tolerance};
  if (options.stop.tolerance) return {};
  const double extent = cost_across(problem.cost, squared_radius_of(problem));
  return {kShareOfObjective, kNegligibleObjective * (extent > 0 ? std::min(extent, problem.epsilon)
                                                                : problem.epsilon)};
}

}  // namespace sower
