#include "host/solvers/sgd.hpp"

#include "host/problem/intake.hpp"
#include "host/solvers/certifier.hpp"
#include "host/solvers/probes.hpp"
#include "host/solvers/stepper.hpp"

#include <algorithm>
#include <deque>
#include <limits>

namespace sower {
namespace {

constexpr Index kStartDraws = 64;
constexpr Index kReportProbes = 32;
constexpr Index kCheckProbes = 512;
/// The error is checked each time the samples grow by this factor. Two such stages are the last
/// half of the run, which is what gets averaged.
constexpr double kStageGrowth = 1.4142;
/// A batch may be this share of the samples so far: steps shrink as fast as batches grow, so a
/// batch moves a potential by about the same small part of its error throughout.
constexpr Index kSamplesPerBatchShare = 64;
constexpr double kLongestBatchSeconds = 0.05;
constexpr Index kBatchesPerReport = 4;
/// Sweeps of this many pairs are always affordable.
constexpr double kFreePairs = 1 << 22;

/// The mean of the iterates over the last two stages.
class TailAverage {
 public:
  void add(const DualPoint& point, Index samples) {
    Stage& stage = stages_.back();
    const double share = static_cast<double>(samples) / static_cast<double>(stage.samples + samples);
    stage.mean = blend(stage.samples > 0 ? stage.mean : point, point, share);
    stage.samples += samples;
  }

  void begin_stage() {
    stages_.emplace_back();
    if (stages_.size() > 2) stages_.pop_front();
  }

  [[nodiscard]] bool empty() const { return stages_.front().samples == 0; }

  [[nodiscard]] DualPoint mean() const {
    const Stage& first = stages_.front();
    const Stage& last = stages_.back().samples > 0 ? stages_.back() : first;
    return blend(first.mean, last.mean,
                 static_cast<double>(last.samples) / static_cast<double>(first.samples + last.samples));
  }

 private:
  struct Stage {
    DualPoint mean;
    Index samples = 0;
  };

  static DualPoint blend(const DualPoint& x, const DualPoint& y, double share) {
    return {combine({{1 - share, x.a}, {share, y.a}}), combine({{1 - share, x.psi}, {share, y.psi}})};
  }

  std::deque<Stage> stages_{1};
};

class SgdSolver {
 public:
  SgdSolver(const Problem& problem, const SolverSettings& settings, const Sgd& options,
            Monitor& monitor, double check_share)
      : problem_(problem),
        settings_(settings),
        options_(options),
        monitor_(monitor),
        device_(problem.backend().capabilities()),
        check_share_(check_share),
        arithmetic_(first_arithmetic(problem, settings.precision)),
        random_{options.seed},
        certifier_(problem, settings, monitor),
        points_(std::max(problem.source.count, problem.support.count)),
        most_samples_(monitor.stop().max_samples.value_or(default_most_samples())) {}

  Fit solve(DualPoint start) {
    std::optional<Status> status;
    try {
      begin(std::move(start));
      while (!(status = check_status())) {
        const Index stage_end = next_stage_end();
        while (samples_ < stage_end && !out_of_budget()) run_until_report(stage_end);
        assess();
        average_.begin_stage();
      }
      if (settings_.certify && !fit_.certified) certifier_.certify(fit_, kEverySweep);
    } catch (const Interrupted& interruption) {
      status = interruption.status;
      conclude_early();
    }
    fit_.status = *status;
    fit_.precision = precision_of(arithmetic_);
    return std::move(fit_);
  }

 private:
  static constexpr Index kEverySweep = 100000;

  [[nodiscard]] bool averages() const { return options_.step == Step::log; }

  /// Only a caller who set no limit of any kind gets this one.
  [[nodiscard]] Index default_most_samples() const {
    const bool limited = monitor_.stop().max_seconds || monitor_.stop().max_iterations;
    return limited ? std::numeric_limits<Index>::max() : std::max(Index{1} << 24, points_ << 18);
  }

  [[nodiscard]] Passes passes() const {
    return {problem_, {problem_.epsilon, arithmetic_, slack_for(problem_, settings_.tolerance), false},
            monitor_};
  }

  void begin(DualPoint start) {
    const bool warm = !start.psi.empty();
    if (arithmetic_ == Arithmetic::tf32) arithmetic_ = Arithmetic::f32;
    if (!warm) {
      start = sketch_sweep(problem_, filled(problem_.backend(), problem_.support.count, 0),
                           kStartDraws, passes(), random_);
    }
    const Target target = target_of(problem_, start.psi);
    start = {combine({{1, start.a}}, target.mean), combine({{1, start.psi}}, -target.mean)};
    if (settings_.precision == Precision::automatic && floats_too_coarse(start)) {
      arithmetic_ = Arithmetic::f64;
    }
    stepper_.emplace(problem_, options_, start, arithmetic_ != Arithmetic::f64);
    const Probe seen = record(std::move(start), warm ? kCheckProbes : kReportProbes);
    fit_.error = seen.cautious_error(problem_);
    // The first steps are large enough to erase a good start, so skip to those that suit its error.
    if (warm && averages()) {
      const double visits = 1 / std::max(fit_.error, settings_.tolerance / 16);
      skipped_ = static_cast<Index>(std::min(visits * static_cast<double>(points_), 0x1p50));
    }
  }

  [[nodiscard]] bool floats_too_coarse(const DualPoint& start) const {
    const double size = weighted_norm(problem_.source.weights, start.a);
    const double squared_radius = problem_.source.squared_radius + problem_.support.squared_radius;
    const double rounding =
        sweep_error(problem_, {problem_.epsilon, Arithmetic::f32, 1, false}, size, squared_radius);
    return !(rounding < std::sqrt(settings_.tolerance) / (1 + problem_.epsilon / problem_.eta));
  }

  [[nodiscard]] Index next_stage_end() const {
    const Index first = std::max<Index>(32 * points_, 1024);
    return std::max(first, static_cast<Index>(kStageGrowth * static_cast<double>(samples_)));
  }

  [[nodiscard]] Index batch_size() const {
    if (options_.batch_size) return *options_.batch_size;
    // Additive steps that collide add up their stale increments, so collisions must be rare.
    const Index fewest = std::min(problem_.source.count, problem_.support.count);
    if (!averages()) return std::max<Index>(1, fewest / 8);
    const auto longest = static_cast<Index>(kLongestBatchSeconds * device_.samples_per_second /
                                            (1 + problem_.cost.dimension / 8.0));
    return std::min(std::max(points_, (skipped_ + samples_) / kSamplesPerBatchShare), longest);
  }

  [[nodiscard]] bool out_of_budget() const {
    return samples_ >= most_samples_ || monitor_.iterations_left() <= 0;
  }

  /// Queues batches and the reduction of S. The host waits only for the report that follows.
  void run_until_report(Index stage_end) {
    monitor_.poll();
    const Index batch = batch_size();
    // By default a reduction comes after at least as many samples as it reads, so it is O(1) a step.
    const Index stale = batch == 1 ? samples_ / kSamplesPerBatchShare : 0;
    const Index usual = std::max(kBatchesPerReport,
                                 std::min(std::max(points_, stale), Index{1} << 22) / batch);
    const Index batches = std::min(options_.report_every.value_or(usual), monitor_.iterations_left());
    const bool free_to_cut = !options_.batch_size && !options_.report_every;
    const Index left = std::min(most_samples_, free_to_cut ? stage_end : most_samples_) - samples_;
    const Index samples = batches > left / batch ? left : batches * batch;
    stepper_->run(skipped_ + samples_, samples, batch);
    samples_ += samples;
    monitor_.count_samples(samples);
    monitor_.count_iterations(kernels::divide_up(samples, batch));
    if (averages()) average_.add(stepper_->point(), samples);
    if (samples_ < stage_end && !out_of_budget()) report_gradient();
  }

  void report_gradient() {
    if (!monitor_.has_listener()) {
      if (device_.gpu) problem_.backend().rest();  // or the clock would not see the queued work
      return;
    }
    const DualPoint point = candidate();
    if (!is_finite(point)) return;
    // Draws of its own, so that listening does not change the result.
    RandomSource random{~options_.seed, static_cast<std::uint64_t>(2 * samples_)};
    const Probe seen =
        probe(problem_, point, target_of(problem_, point.psi), kReportProbes, passes(), random);
    monitor_.report(seen.objective, fit_.error, false, seen.gradient_norm);
  }

  [[nodiscard]] DualPoint candidate() const {
    return averages() && !average_.empty() ? average_.mean() : stepper_->point();
  }

  [[nodiscard]] bool is_finite(const DualPoint& point) const {
    const double size = weighted_norm(problem_.source.weights, point.a) +
                        weighted_norm(problem_.support.weights, point.psi);
    return size < 1e13 * problem_.epsilon + 1e3 * start_size_;
  }

  /// Makes `point` the result so far, still without its error.
  Probe record(DualPoint point, Index probes) {
    const Probe seen =
        probe(problem_, point, target_of(problem_, point.psi), probes, passes(), random_);
    if (fit_.point.a.empty()) {
      start_size_ = weighted_norm(problem_.source.weights, point.a) +
                    weighted_norm(problem_.support.weights, point.psi);
    }
    fit_.point = std::move(point);
    fit_.objective = seen.objective;
    fit_.gradient_norm = seen.gradient_norm;
    fit_.certified = false;
    return seen;
  }

  /// Probes see noise; the drift since half as many samples sees slow modes, which they miss.
  [[nodiscard]] double estimate_error(const Probe& seen, const Vec& log_nu) const {
    const double cautious = seen.cautious_error(problem_);
    // Neither argument holds until the steps are in their linear regime.
    constexpr double kLinearRegime = 0.05;
    if (!averages() || earlier_.size() < 2 || cautious > kLinearRegime) return cautious;
    const double drift = divergence(log_nu, earlier_.front());
    return std::min(cautious, std::max(seen.likely_error(problem_), drift));
  }

  void assess() {
    check_functor(problem_.backend(), problem_.cost);
    DualPoint point = candidate();
    diverged_ = !is_finite(point);
    if (diverged_) return;
    const bool close = fit_.error < 8 * settings_.tolerance || out_of_budget();
    const Probe seen = record(std::move(point), close ? kCheckProbes : 2 * kReportProbes);
    Vec log_nu = log_target(problem_, fit_.point.psi);
    fit_.error = estimate_error(seen, log_nu);
    earlier_.push_back(std::move(log_nu));
    if (earlier_.size() > 2) earlier_.pop_front();
    trusted_ = close;

    const bool promising = close && fit_.error <= settings_.tolerance;
    const Index sweeps = settings_.certify && promising ? kEverySweep : affordable_sweeps();
    const bool tiny = static_cast<double>(problem_.pairs()) <= kFreePairs / 64;
    if (sweeps >= 2 && (promising || tiny || out_of_budget())) certifier_.certify(fit_, sweeps);
    monitor_.report(fit_.objective, fit_.error, fit_.certified, fit_.gradient_norm);
  }

  [[nodiscard]] Index affordable_sweeps() const {
    const double pairs =
        static_cast<double>(samples_) * device_.pairs_per_second / device_.samples_per_second;
    return static_cast<Index>(check_share_ * (pairs + kFreePairs) /
                              static_cast<double>(2 * pairs_per_pass(problem_)));
  }

  [[nodiscard]] std::optional<Status> check_status() const {
    if (diverged_) return Status::diverged;
    if ((trusted_ || fit_.certified) && fit_.error <= settings_.tolerance) return Status::converged;
    if (samples_ >= most_samples_) return Status::max_samples;
    if (monitor_.iterations_left() <= 0) return Status::max_iterations;
    return std::nullopt;
  }

  void conclude_early() {
    monitor_.wind_down();
    if (fit_.point.a.empty()) {
      fit_ = salvage(problem_, settings_, {}, monitor_);
      return;
    }
    DualPoint point = candidate();
    if (!is_finite(point)) return;
    const Probe seen = record(std::move(point), kReportProbes);
    fit_.error = estimate_error(seen, log_target(problem_, fit_.point.psi));
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  const Sgd& options_;
  Monitor& monitor_;
  kernels::Capabilities device_;
  double check_share_;
  Arithmetic arithmetic_;
  RandomSource random_;
  Certifier certifier_;
  Index points_;
  Index most_samples_;

  std::optional<Stepper> stepper_;
  TailAverage average_;
  /// log nu at the last two checks.
  std::deque<Vec> earlier_;
  Fit fit_;
  Index samples_ = 0;
  Index skipped_ = 0;
  double start_size_ = 0;
  /// Whether the last estimate had enough probes to stop on.
  bool trusted_ = false;
  bool diverged_ = false;
};

}  // namespace

Fit solve_by_sgd(const Problem& problem, const SolverSettings& settings, const Sgd& options,
                 DualPoint start, Monitor& monitor, double check_share) {
  return SgdSolver(problem, settings, options, monitor, check_share).solve(std::move(start));
}

}  // namespace sower
