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
  std::uint64_t seed = 0;
};

enum class Step : std::uint8_t {
  log,      ///< converges with nothing to tune
  inverse,  ///< the paper's additive step, of size step_scale / t
  sqrt,     ///< the paper's additive step, of size step_scale / sqrt(t)
};

/// Stochastic gradient ascent on the dual. A sample is one draw of a row and a column.
struct Sgd {
  Step step = Step::log;
  std::optional<double> step_scale{};
  /// Samples a launch. With an additive step, 1 gives the paper's sequential form.
  std::optional<std::int64_t> batch_size{};
  /// Batches between the reductions that recompute S and report.
  std::optional<std::int64_t> report_every{};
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
  std::uint64_t seed = 0;
};

using Method = std::variant<Auto, Sgd, Sinkhorn, Multiscale>;

struct Stop {
  /// On Summary::error. By default 1e-10 up to 2^26 pairs and 1e-4 beyond; 1e-3 for sgd.
  std::optional<double> tolerance{};
  std::optional<double> max_seconds{};
  std::optional<std::int64_t> max_iterations{};
  std::optional<std::int64_t> max_samples{};
};

struct Device {
  enum class Kind : std::uint8_t { automatic, cpu, cuda };

  Kind kind = Kind::automatic;
  int ordinal = 0;
  /// A cudaStream_t that orders all the work. It must outlive the Solution.
  void* stream = nullptr;

  static Device cpu() { return {Kind::cpu}; }
  static Device cuda(int ordinal = 0, void* stream = nullptr) {
    return {Kind::cuda, ordinal, stream};
  }
};

/// 0 without a GPU, without a driver, or in a build without CUDA.
SOWER_API int cuda_device_count();

/// The plan is mu_i beta_j exp((a_i + b_j - C_ij) / epsilon), and <mu, a> = <beta, b>.
/// For a barycenter, each holds the values of one input after another. In unbalanced transport the
/// weights are as given, and a relaxed side's marginal is its weights times exp(-potential /
/// relax).
struct Potentials {
  std::vector<double> a{};
  std::vector<double> b{};
};

enum class Verdict : std::uint8_t { proceed, cancel };

/// Any callable that takes a Progress and returns a Verdict or nothing. It runs on the thread
/// that called the solver.
class ProgressCallback {
 public:
  ProgressCallback() = default;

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

  explicit operator bool() const { return static_cast<bool>(call_); }
  Verdict operator()(const Progress& progress) const { return call_(progress); }

 private:
  std::function<Verdict(const Progress&)> call_;
};

/// Saves a solve's state as it runs, so that another process can continue it.
struct Checkpoint {
  std::string path{};
  /// By default every second, or less often where saving would take over 5% of the time.
  std::optional<double> every_seconds{};
  /// Continue from the file, if there is one. It must be of the same problem.
  bool resume = false;
};

namespace detail {
class Communicator;
}

/// The ranks that share a solve: see mpi_communicator() in <sower/mpi.hpp>.
using Communicator = std::shared_ptr<detail::Communicator>;

struct Options {
  Method method{};
  Stop stop{};
  Device device{};
  Precision precision = Precision::automatic;
  /// CPU threads; 0 takes every core that the process may use.
  int threads = 0;
  /// Ends with an exact check over all pairs, whatever the method.
  bool certify = false;
  /// The potentials of an earlier solve on as many points.
  std::optional<Potentials> warm_start{};
  ProgressCallback on_progress{};
  /// Hears each of Summary::warnings as it arises, most of them before the first iteration.
  std::function<void(const std::string&)> on_warning{};
  std::optional<Checkpoint> checkpoint{};
  Communicator communicator{};
  /// The bytes that sweeps may spend on storing costs, where that is quicker than computing them
  /// again. All other memory is linear in the points. 0 stores none.
  std::int64_t memory_budget = std::int64_t{1} << 30U;
};

}  // namespace sower
