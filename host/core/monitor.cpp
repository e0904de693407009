#include "host/core/monitor.hpp"

#include "host/core/text.hpp"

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

void Monitor::poll() {
  if (winding_down_) return;
  const double now = seconds();
  if (!cancelled_ && now - progress_.seconds >= kHeartbeatSeconds) call_back(true);
  if (cancelled_) ranks_.interrupt(Status::cancelled);
  if (stop_.max_seconds && now >= *stop_.max_seconds) ranks_.interrupt(Status::max_seconds);
}

void Monitor::report(const Fit& fit) {
  progress_.objective = fit.objective;
  progress_.error = fit.error;
  progress_.certified = fit.certified;
  progress_.gradient_norm = fit.gradient_norm;
  if (cancelled_) return;
  if (callback_) reported_psi_ = fit.point.psi.clone();
  call_back(false);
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
  if (!callback_) return;
  const auto weights = std::make_shared<const std::function<std::vector<double>()>>(
      [this] { return weigh_(reported_psi_); });
  progress_.weights_source = weights;
  const Clock::time_point called = Clock::now();
  cancelled_ = callback_(progress_) == Verdict::cancel;
  if (!times_callback_) start_ += Clock::now() - called;
}

std::vector<double> Progress::weights() const {
  const auto source = weights_source.lock();
  if (!source) refuse("a Progress has its weights only until the callback that it came to returns");
  return (*source)();
}

}  // namespace sower
