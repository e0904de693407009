#include "host/solvers/monitor.hpp"

#include <limits>

namespace sower {
namespace {
constexpr double kHeartbeatSeconds = 0.1;
}

Monitor::Monitor(const Stop& stop, ProgressCallback callback, double tolerance,
                 Clock::time_point start, Ranks ranks)
    : ranks_(std::move(ranks)), stop_(stop), callback_(std::move(callback)), start_(start) {
  progress_.tolerance = tolerance;
}

void Monitor::count_samples(Index samples) {
  progress_.samples += samples;
  count_pairs(samples);
}

void Monitor::poll() {
  if (winding_down_) return;
  const double now = seconds();
  if (!cancelled_ && now - progress_.seconds >= kHeartbeatSeconds) call_back(true);
  if (cancelled_) ranks_.interrupt(Status::cancelled);
  if (stop_.max_seconds && now >= *stop_.max_seconds) ranks_.interrupt(Status::max_seconds);
}

void Monitor::report(double objective, double error, bool certified, double gradient_norm) {
  progress_.objective = objective;
  progress_.error = error;
  progress_.certified = certified;
  progress_.gradient_norm = gradient_norm;
  if (!cancelled_) call_back(false);
}

void Monitor::persist_counts(Archive& archive) {
  archive.number("iterations", progress_.iterations);
  archive.number("samples", progress_.samples);
  archive.number("pair_evaluations", progress_.pair_evaluations);
}

Index Monitor::iterations_left() const {
  return stop_.max_iterations.value_or(std::numeric_limits<Index>::max()) - progress_.iterations;
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

void Monitor::call_back(bool heartbeat) {
  progress_.seconds = seconds();
  progress_.heartbeat = heartbeat;
  if (callback_) cancelled_ = callback_(progress_) == Verdict::cancel;
}

}  // namespace sower
