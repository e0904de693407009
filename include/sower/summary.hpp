#pragma once

#include <sower/export.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sower {

/// Why a solve ended. Whichever it is, the result so far is returned.
enum class Status : std::uint8_t {
  converged,       ///< the error is within the tolerance: see Summary::converged()
  max_seconds,     ///< the time in Stop::max_seconds ran out
  max_iterations,  ///< it reached the limit on iterations
  max_samples,     ///< it reached the limit on draws
  stalled,         ///< the error no longer falls, and is not yet small enough
  diverged,        ///< the iterates ran away, as under too large a step of sgd
  cancelled,       ///< the progress callback asked to stop
};

/// What Summary::error measures, which depends on the problem.
enum class ErrorKind : std::uint8_t {
  kl_to_optimum,  ///< `KL(nu* | nu)`, from the exact answer to the returned one
  marginal_kl,    ///< for transport: the KL of the plan's second marginal to its aim
  objective_gap,  ///< for eta = 0: the objective's distance from its minimum, over epsilon
  stationarity,   ///< for a free support: what one more move would gain, over epsilon
};

/// The arithmetic of each pair. Potentials, sums and the certificate are always doubles.
enum class Precision : std::uint8_t {
  automatic,  ///< floats for as long as they can reach the tolerance, and then doubles
  f32,        ///< floats, but for one last check
  f64,        ///< doubles throughout
  tf32,       ///< f32, with a GPU's tensor cores for as long as the tolerance allows
};

/// The word for a status on the command line and in its report: the enumerator's name.
SOWER_API std::string_view name(Status status);
/// The word for a kind of error in the report: the enumerator's name.
SOWER_API std::string_view name(ErrorKind kind);
/// The word for a precision on the command line: "auto", "f32", "f64" or "tf32".
SOWER_API std::string_view name(Precision precision);

/// How far a solve has come.
struct Progress {
  /// The dual value H, which approaches the minimum from below.
  double objective = 0;
  /// What Summary::error would be if the solve ended here.
  double error = 0;
  /// Whether `error` is a proven bound rather than an estimate.
  bool certified = false;
  /// The Euclidean norm of the dual's gradient, which is the marginals' errors.
  double gradient_norm = 0;
  /// Sweeps; for sgd, batches.
  std::int64_t iterations = 0;
  /// The random draws so far.
  std::int64_t samples = 0;
  /// The costs evaluated so far. A pair counts each time.
  std::int64_t pair_evaluations = 0;
  /// The wall-clock time since the solve began.
  double seconds = 0;
  /// The goal for `error`.
  double tolerance = 0;
  /// True for a call in the middle of a long step, whose only news is the time and the counts.
  /// Before the first report it has an infinite error and gradient norm.
  bool heartbeat = false;
  /// For the library: what weights() calls, while the callback runs.
  std::weak_ptr<const std::function<std::vector<double>()>> weights_source{};

  /// What Solution::weights() would be for the last report's result, and the prior before the
  /// first. It costs a pass over the support. Throws InvalidInput once the callback has returned.
  [[nodiscard]] SOWER_API std::vector<double> weights() const;
};

/// How a solve ended, how far off it may be, and the settings that it used.
struct Summary {
  /// Why it ended. Anything but `converged` means that it stopped short.
  Status status = Status::stalled;
  /// The problem's minimum, to within `objective_error`.
  double objective = 0;
  /// How far the answer is from the exact one, in the sense of `error_kind`. Infinite, as
  /// gradient_norm is, if the solve was stopped before it could be measured.
  double error = 0;
  /// What `error` measures.
  ErrorKind error_kind = ErrorKind::kl_to_optimum;
  /// Whether `error` is a proven bound rather than an estimate.
  bool certified = false;
  /// The Euclidean norm of the dual's gradient, which is the marginals' errors. Sgd and Multiscale
  /// estimate it from sampled points.
  double gradient_norm = 0;
  /// Sweeps; for sgd, batches; for a free support, moves.
  std::int64_t iterations = 0;
  /// The random draws that it took.
  std::int64_t samples = 0;
  /// The costs that it evaluated. A pair counts each time.
  std::int64_t pair_evaluations = 0;
  /// The solve's wall-clock time; in a batch, the whole batch's.
  double seconds = 0;

  // The settings as used.
  /// The solver that ran, such as "sinkhorn", "multiscale", "sgd", "newton" or "stream".
  std::string method{};
  /// Where it ran: "cpu", or "cuda:N".
  std::string device{};
  /// The widest arithmetic that the iterations used.
  Precision precision = Precision::f64;
  /// The plan's blur, as given or as chosen.
  double epsilon = 0;
  /// The prior's pull, as given or as chosen. Infinite for transport.
  double eta = 0;
  /// The goal for `error`, as given or by default.
  double tolerance = 0;
  /// The seed of the method's random draws.
  std::uint64_t seed = 0;
  /// How many MPI ranks shared the solve.
  int ranks = 1;

  /// Advice on settings that make the answer trivial or out of reach. It is for people to read, and
  /// its wording may change.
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
