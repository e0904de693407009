#pragma once

#include <sower/export.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sower {

enum class Status : std::uint8_t {
  converged,
  max_seconds,
  max_iterations,
  max_samples,
  stalled,
  diverged,
  cancelled,
};

enum class ErrorKind : std::uint8_t {
  kl_to_optimum,  ///< KL(nu* | nu)
  marginal_kl,    ///< for transport: the KL of the plan's second marginal to its aim
  objective_gap,  ///< for eta = 0: the objective's distance from its minimum, over epsilon
  stationarity,   ///< for a free support: what one more move would gain, over epsilon
};

/// The arithmetic of each pair. Potentials, sums and the certificate are always doubles.
enum class Precision : std::uint8_t {
  automatic,
  f32,
  f64,
  tf32,  ///< f32, with a GPU's tensor cores for as long as the tolerance allows
};

/// The names used by the command line and its report.
SOWER_API std::string_view name(Status status);
SOWER_API std::string_view name(ErrorKind kind);
SOWER_API std::string_view name(Precision precision);

/// How far a solve has come.
struct Progress {
  /// The dual value H, which approaches the minimum from below.
  double objective = 0;
  double error = 0;
  /// Whether `error` is a proven bound rather than an estimate.
  bool certified = false;
  double gradient_norm = 0;
  /// Sweeps; for sgd, batches.
  std::int64_t iterations = 0;
  std::int64_t samples = 0;
  std::int64_t pair_evaluations = 0;
  double seconds = 0;
  double tolerance = 0;
  /// True for a call in the middle of a long step, whose only news is the time and the counts.
  /// Before the first report it has an infinite error and gradient norm.
  bool heartbeat = false;
  /// For weights().
  std::weak_ptr<const std::function<std::vector<double>()>> weights_source{};

  /// What Solution::weights() would be for the last report's result, and the prior before the
  /// first. It costs a pass over the support. Throws InvalidInput once the callback has returned.
  [[nodiscard]] SOWER_API std::vector<double> weights() const;
};

struct Summary {
  Status status = Status::stalled;
  double objective = 0;
  /// Infinite, as gradient_norm is, if the solve was stopped before it could be measured.
  double error = 0;
  ErrorKind error_kind = ErrorKind::kl_to_optimum;
  /// Whether `error` is a proven bound rather than an estimate.
  bool certified = false;
  double gradient_norm = 0;
  std::int64_t iterations = 0;
  std::int64_t samples = 0;
  std::int64_t pair_evaluations = 0;
  double seconds = 0;

  // The settings as used.
  std::string method{};
  std::string device{};
  /// The widest arithmetic that the iterations used.
  Precision precision = Precision::f64;
  double epsilon = 0;
  /// Infinite for transport.
  double eta = 0;
  double tolerance = 0;
  std::uint64_t seed = 0;
  int ranks = 1;

  /// For people to read; their wording may change.
  std::vector<std::string> warnings{};

  /// How far `objective` may be from the minimum: at most this if certified, and three times it if
  /// not. Infinite if the solve was stopped before it could be measured.
  double objective_error = 0;
  /// The plan's total, which is 1 unless the transport is unbalanced.
  double mass = 1;

  /// The true error is at most the tolerance if certified, and three times it if not. Unless the
  /// caller set a tolerance, objective_error is also within 0.1% of the objective.
  [[nodiscard]] bool converged() const { return status == Status::converged; }
};

}  // namespace sower
