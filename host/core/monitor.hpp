#pragma once

#include "host/core/ranks.hpp"

#include <sower/options.hpp>

#include <chrono>

namespace sower {

/// The one place that counts work, keeps time, and talks to the caller's callback.
class Monitor {
 public:
  using Clock = std::chrono::steady_clock;

  struct Counts {
    Index iterations = 0;
    Index samples = 0;
    Index pair_evaluations = 0;
  };

  struct Measurement {
    double objective;
    double error;
    bool certified;
    double gradient_norm;
  };

  /// Without limits or a callback.
  Monitor() = default;
  Monitor(const Stop& stop, ProgressCallback callback, double tolerance, Clock::time_point start,
          Ranks ranks = {});

  void count_pairs(Index pairs) { counts_.pair_evaluations += pairs; }
  /// A count that the device is still to make.
  void count_pairs(Deferred<unsigned long long> pairs) {
    queued_pairs_.push_back(std::move(pairs));
  }
  void count_samples(Index samples) { counts_.samples += samples; }
  void count_iterations(Index iterations) { counts_.iterations += iterations; }

  [[nodiscard]] Index iterations() const { return counts_.iterations; }
  [[nodiscard]] Index samples() const { return counts_.samples; }
  /// It waits for any count that is still on the device. A checkpoint may change them.
  Counts& counts();

  /// Called between pieces of work. Throws Interrupted when time is up or the caller cancels.
  void poll();
  /// Tells the caller how far the solve has come. A cancellation takes effect at the next poll().
  void report(const Measurement& measured, const Vec& psi);
  /// From here on poll() does nothing, so that the work of returning a result can finish.
  void stop_polling() { polls_ = false; }

  /// How Progress::weights() gets from a reported psi, which is empty before the first report, to
  /// the caller's weights.
  using Weigh = std::function<std::vector<double>(const Vec& psi)>;
  void weigh_by(Weigh weigh) { weigh_ = std::move(weigh); }
  /// Stops the clock while the callback runs.
  void leave_callback_untimed() { times_callback_ = false; }

  [[nodiscard]] bool has_listener() const { return static_cast<bool>(callback_); }
  [[nodiscard]] const Stop& stop() const { return stop_; }
  [[nodiscard]] double seconds() const;

 private:
  void collect_arrived_counts();
  void call_back(bool heartbeat);

  Ranks ranks_;
  Stop stop_;
  ProgressCallback callback_;
  Clock::time_point start_ = Clock::now();
  Counts counts_;
  std::vector<Deferred<unsigned long long>> queued_pairs_;
  /// Nothing has been measured before the first report.
  Progress progress_{.error = kInfinity, .gradient_norm = kInfinity};
  Weigh weigh_;
  Vec reported_psi_;
  bool times_callback_ = true;
  bool cancelled_ = false;
  bool polls_ = true;
};

}  // namespace sower
