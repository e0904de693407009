#pragma once

#include "host/checkpoints/checkpointer.hpp"
#include "host/problem/fit.hpp"

#include <sower/options.hpp>

#include <chrono>

namespace sower {

/// The one place that counts work, keeps time, and talks to the caller's callback.
class Monitor {
 public:
  using Clock = std::chrono::steady_clock;

  /// Without limits or a callback.
  Monitor() = default;
  Monitor(const Stop& stop, ProgressCallback callback, double tolerance, Clock::time_point start,
          Ranks ranks = {});

  void count_pairs(Index pairs) { progress_.pair_evaluations += pairs; }
  void count_samples(Index samples) { progress_.samples += samples; }
  void count_iterations(Index iterations) { progress_.iterations += iterations; }

  /// Called between pieces of work. Throws Interrupted when time is up or the caller cancels.
  void poll();
  /// Tells the caller how far the solve has come. A cancellation takes effect at the next poll().
  void report(const Fit& fit);
  /// From here on poll() does nothing, so that the work of returning a result can finish.
  void wind_down() { winding_down_ = true; }

  /// How Progress::weights() gets from a reported psi, which is empty before the first report, to
  /// the caller's weights.
  using Weigh = std::function<std::vector<double>(const Vec& psi)>;
  void weigh_by(Weigh weigh) { weigh_ = std::move(weigh); }
  /// Stops the clock while the callback runs.
  void leave_callback_untimed() { times_callback_ = false; }

  void use_checkpoints(Checkpointer checkpoints) { checkpoints_.emplace(std::move(checkpoints)); }
  Checkpointer& checkpoints() { return checkpoints_ ? *checkpoints_ : checkpoints_.emplace(); }
  void persist_counts(Archive& archive);

  [[nodiscard]] bool has_listener() const { return static_cast<bool>(callback_); }
  [[nodiscard]] Index iterations_left() const;
  [[nodiscard]] const Stop& stop() const { return stop_; }
  [[nodiscard]] const Progress& progress() const { return progress_; }
  [[nodiscard]] double seconds() const;

 private:
  void call_back(bool heartbeat);

  Ranks ranks_;
  Stop stop_;
  ProgressCallback callback_;
  Clock::time_point start_ = Clock::now();
  Progress progress_{.error = kInfinity};
  std::optional<Checkpointer> checkpoints_;
  Weigh weigh_;
  Vec reported_psi_;
  bool times_callback_ = true;
  bool cancelled_ = false;
  bool winding_down_ = false;
};

}  // namespace sower
