#include "host/core/monitor.hpp"

#include "host/core/message.hpp"

namespace sower {
namespace {
/// Often enough for a progress bar, and for Ctrl-C to feel immediate.
constexpr double kHeartbeatSeconds = 0.1;
}  // namespace

Monitor::Monitor(const Stop& stop, ProgressCallback callback, double tolerance,
                 Clock::time_point start, Ranks ranks)
    : ranks_(std::move(ranks)), stop_(stop), callback_(std::move(callback)), start_(start) {
  progress_.tolerance = tolerance;
}

Monitor::Counts& Monitor::counts() {
  for (const auto& pairs : queued_pairs_) count_pairs(static_cast<Index>(pairs.value()));
  queued_pairs_.clear();
  return counts_;
}

void Monitor::collect_arrived_counts() {
  std::erase_if(queued_pairs_, [this](const auto& pairs) {
    if (pairs.has_arrived()) count_pairs(static_cast<Index>(pairs.value()));
    return pairs.has_arrived();
  });
}

void Monitor::poll() {
  collect_arrived_counts();
  if (!polls_) return;
  const double now = seconds();
  if (!cancelled_ && now - progress_.seconds >= kHeartbeatSeconds) call_back(true);
  if (cancelled_) ranks_.interrupt(Status::cancelled);
  if (stop_.max_seconds && now >= *stop_.max_seconds) ranks_.interrupt(Status::max_seconds);
}

void Monitor::report(const Measurement& measured, const Vec& psi) {
  collect_arrived_counts();
  progress_.objective = measured.objective;
  progress_.error = measured.error;
  progress_.certified = measured.certified;
  progress_.gradient_norm = measured.gradient_norm;
  if (cancelled_) return;
  if (callback_) reported_psi_ = psi.clone();
  call_back(false);
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

void Monitor::call_back(bool heartbeat) {
  progress_.seconds = seconds();
  if (!callback_) return;
  progress_.heartbeat = heartbeat;
  progress_.iterations = counts_.iterations;
  progress_.samples = counts_.samples;
  progress_.pair_evaluations = counts_.pair_evaluations;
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
