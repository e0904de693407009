#pragma once

// What a method tells the driver.

#include "host/checkpoints/archive.hpp"
#include "host/problem/fit.hpp"
#include "host/solvers/precision.hpp"

#include <limits>

namespace sower {

inline constexpr Index kNoLimit = std::numeric_limits<Index>::max();

struct Limits {
  /// On the monitor's counts, which earlier methods of the same solve have added to.
  Index iterations = kNoLimit;
  Index samples = kNoLimit;
  /// On this driver's own steps.
  Index steps = kNoLimit;
};

/// What is left of the limits.
class Budget {
 public:
  Budget(const Monitor& monitor, const Limits& limits) : monitor_(monitor), limits_(limits) {}

  [[nodiscard]] Index iterations_left() const {
    return std::min(limits_.iterations - monitor_.iterations(), limits_.steps - steps_);
  }
  [[nodiscard]] Index samples_left() const { return limits_.samples - monitor_.samples(); }
  /// The limit that has been reached, if any.
  [[nodiscard]] std::optional<Status> exhausted() const {
    if (samples_left() <= 0) return Status::max_samples;
    return iterations_left() <= 0 ? std::optional(Status::max_iterations) : std::nullopt;
  }
  void count_step() { ++steps_; }

 private:
  const Monitor& monitor_;
  Limits limits_;
  Index steps_ = 0;
};

/// What an error within the tolerance means.
enum class Finality : std::uint8_t {
  final,
  /// The solve has converged, and goes on towards a proof for as long as its limits allow.
  seeking_proof,
  /// It is worth reporting, and too rough to stop on.
  provisional,
};

/// Of one step.
struct Outcome {
  /// If the step measured a result. It lives until the next step.
  const Fit* measured = nullptr;
  Finality finality = Finality::final;
  /// Why no further step is of use.
  std::optional<Status> dead_end{};
  /// Whether only a wider arithmetic could make progress, or prove the tolerance.
  bool needs_precision = false;
  /// Whether the next step must measure this one's work, even if a limit has been reached.
  bool awaits_measurement = false;
  /// Whether the state is worth saving at once.
  bool is_milestone = false;
};

/// One method, a step at a time. A step counts its work on the monitor, and may throw Interrupted.
class Iteration {
 public:
  explicit Iteration(const PrecisionLadder& precision = {}) : precision_(precision) {}
  Iteration(const Iteration&) = delete;
  Iteration& operator=(const Iteration&) = delete;
  virtual ~Iteration() = default;

  /// The caller's, or the method's own where the caller set none.
  [[nodiscard]] virtual Limits limits(const Stop& stop) const = 0;

  /// After any load().
  virtual Outcome begin() { return {}; }
  virtual Outcome step(const Budget& budget) = 0;
  /// The result, however early the steps ended. It may correct the status.
  virtual Fit conclude(Status status) = 0;
  /// For a caller who wants a proof, of a result that has none.
  virtual void certify(Fit& /*fit*/) {}

  virtual void load(Archive& /*archive*/) {}
  virtual void save(Archive& /*archive*/) {}
  /// Whether a checkpoint could continue from the present state.
  [[nodiscard]] virtual bool can_save() const { return false; }

  PrecisionLadder& precision() { return precision_; }

 protected:
  PrecisionLadder precision_;
};

}  // namespace sower
