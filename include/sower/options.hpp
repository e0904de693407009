#pragma once

#include <sower/export.hpp>
#include <sower/summary.hpp>

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace sower {

/// Picks the method from the sizes, the cost, the tolerance and the device.
struct Auto {
  /// Passed to the method that is picked, for its random draws.
  std::uint64_t seed = 0;
};

/// How Sgd moves the potentials after a sample.
enum class Step : std::uint8_t {
  log,      ///< converges with nothing to tune
  inverse,  ///< the paper's additive step, of size step_scale / t
  sqrt,     ///< the paper's additive step, of size step_scale / sqrt(t)
};

/// Stochastic gradient ascent on the dual. A sample is one draw of a row and a column.
struct Sgd {
  /// The rule of each update. The additive ones need eta above epsilon, and a tuned scale.
  Step step = Step::log;
  /// The constant in the step's size. Left out, the log step chooses it from the problem, and the
  /// additive steps take epsilon.
  std::optional<double> step_scale{};
  /// Samples a launch. With an additive step, 1 gives the paper's sequential form.
  std::optional<std::int64_t> batch_size{};
  /// Batches between the reductions that recompute S and report.
  std::optional<std::int64_t> report_every{};
  /// Keys the draws. On the CPU, the same seed gives the same bits on any number of threads.
  std::uint64_t seed = 0;
  /// How many draws are crossed, for its square in costs: from 1, the paper's method, to 4,096.
  /// Left out, the log step chooses and grows it, and the additive steps take 1.
  std::optional<std::int64_t> block{};
};

/// Exact sweeps over all pairs, with a proven error.
struct Sinkhorn {
  /// Leaves out pairs that provably do not matter, or sums them on a grid. The error stays proven.
  bool skip_tiles = true;
};

/// Coarse problems that grow until the tolerance is met, extended to every point.
struct Multiscale {
  /// Keys the random choices of its coarse problems and of its estimate of the error.
  std::uint64_t seed = 0;
};

/// The solver, with its own settings. By default it is Auto.
using Method = std::variant<Auto, Sgd, Sinkhorn, Multiscale>;

/// When a solve ends. At a limit it returns its result so far, with a Status of that name.
struct Stop {
  /// The goal for Summary::error. By default 1e-10 up to 2^26 pairs and 1e-4 beyond; 1e-3 for sgd.
  /// Setting it drops the demand that the objective be within 0.1%.
  std::optional<double> tolerance{};
  /// A limit on the solve's wall-clock time.
  std::optional<double> max_seconds{};
  /// A limit on sweeps; for sgd, on batches; for a free support, on moves.
  std::optional<std::int64_t> max_iterations{};
  /// A limit on sgd's draws.
  std::optional<std::int64_t> max_samples{};
};

/// Where a solve runs. A device that is named never falls back to another.
struct Device {
  /// The sorts of processor.
  enum class Kind : std::uint8_t {
    automatic,  ///< a GPU if the data lie there or the problem is large enough, else the CPU
    cpu,        ///< the host's cores: see Options::threads
    cuda,       ///< an NVIDIA GPU; a DeviceError if there is none
  };

  /// Whether to use the CPU or a GPU, or to let the library choose.
  Kind kind = Kind::automatic;
  /// Which GPU, as CUDA numbers them from 0.
  int ordinal = 0;
  /// A cudaStream_t that orders all the work. It must outlive the Solution.
  void* stream = nullptr;

  /// The host's cores, even where there is a GPU.
  static Device cpu() { return {Kind::cpu}; }
  /// The GPU with that number, with all work ordered on `stream`.
  static Device cuda(int ordinal = 0, void* stream = nullptr) {
    return {Kind::cuda, ordinal, stream};
  }
};

/// How many GPUs CUDA finds: 0 without a GPU, without a driver, or in a build without CUDA.
SOWER_API int cuda_device_count();

/// The dual variables. The plan is `mu_i beta_j exp((a_i + b_j - C_ij) / epsilon)`, and
/// `<mu, a> = <beta, b>`. For a barycenter, each holds the values of one input after another. In
/// unbalanced transport the weights are as given, and a relaxed side's marginal is its weights
/// times `exp(-potential / relax)`.
struct Potentials {
  /// One for each source point, in the cost's units.
  std::vector<double> a{};
  /// One for each support point, in the cost's units.
  std::vector<double> b{};
};

/// What a ProgressCallback tells the solver.
enum class Verdict : std::uint8_t {
  proceed,  ///< go on solving
  cancel,   ///< stop, and return the result so far with Status::cancelled
};

/// Any callable that takes a Progress and returns a Verdict or nothing. It runs on the thread
/// that called the solver.
class ProgressCallback {
 public:
  /// No callback: the solve reports to nobody.
  ProgressCallback() = default;

  /// Keeps the callable. One that returns nothing never cancels.
  template <std::invocable<const Progress&> Callable>
    requires(!std::same_as<Callable, ProgressCallback>)
  ProgressCallback(Callable callable)
      : call_([callable = std::move(callable)](const Progress& progress) mutable -> Verdict {
          if constexpr (std::is_void_v<std::invoke_result_t<Callable&, const Progress&>>) {
            callable(progress);
            return Verdict::proceed;
          } else {
            return callable(progress);
          }
        }) {}

  /// Whether it holds a callable.
  explicit operator bool() const { return static_cast<bool>(call_); }
  /// Calls the callable, which must be there.
  Verdict operator()(const Progress& progress) const { return call_(progress); }

 private:
  std::function<Verdict(const Progress&)> call_;
};

/// Saves a solve's state as it runs, so that another process can continue it.
struct Checkpoint {
  /// The file, which each save replaces whole.
  std::string path{};
  /// The time between saves. By default a second, or more where saving would take over 5% of the
  /// time.
  std::optional<double> every_seconds{};
  /// Continue from the file, if there is one. It must be of the same problem.
  bool resume = false;
};

namespace detail {
class Communicator;
}

/// The ranks that share a solve: see mpi_communicator() in `<sower/mpi.hpp>`.
using Communicator = std::shared_ptr<detail::Communicator>;

/// How to solve, for every kind of problem. Fill it by field name.
struct Options {
  /// Auto, Sgd, Sinkhorn or Multiscale, with its settings.
  Method method{};
  /// The tolerance, and the limits on time and work.
  Stop stop{};
  /// The CPU or a GPU. By default the library chooses.
  Device device{};
  /// The arithmetic of each pair. By default it widens as the tolerance demands.
  Precision precision = Precision::automatic;
  /// CPU threads; 0 takes every core that the process may use.
  int threads = 0;
  /// Ends with an exact check over all pairs, whatever the method.
  bool certify = false;
  /// The potentials of an earlier solve on as many points.
  std::optional<Potentials> warm_start{};
  /// Hears each report and heartbeat, and may cancel the solve.
  ProgressCallback on_progress{};
  /// Hears each of Summary::warnings as it arises, most of them before the first iteration.
  std::function<void(const std::string&)> on_warning{};
  /// Where to save the solver's state, and whether to resume from it. Left out, nothing is saved.
  std::optional<Checkpoint> checkpoint{};
  /// The MPI ranks that share the solve. Left out, this process solves alone.
  Communicator communicator{};
  /// The bytes that sweeps may spend on storing costs, where that is quicker than computing them
  /// again. All other memory is linear in the points. 0 stores none.
  std::int64_t memory_budget = std::int64_t{1} << 30U;
};

}  // namespace sower
