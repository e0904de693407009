#include "host/solvers/sgd.hpp"

#include "host/problem/intake.hpp"
#include "host/solvers/certifier.hpp"
#include "host/solvers/probes.hpp"
#include "host/solvers/stepper.hpp"
#include "host/solvers/tail_average.hpp"

#include <algorithm>
#include <array>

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
/// Exact checks may take this share of the time spent sampling; more if the caller certifies.
constexpr double kExactCheckShare = 0.5;
/// Sweeps of this many pairs are always affordable.
constexpr double kFreePairs = 1 << 22;

class SgdSolver {
 public:
  SgdSolver(const Problem& problem, const SolverSettings& settings, const Sgd& options,
            Monitor& monitor)
      : problem_(problem),
        settings_(settings),
        options_(options),
        monitor_(monitor),
        device_(problem.backend().capabilities()),

        arithmetic_(first_arithmetic(problem, settings.precision)),
        random_{options.seed},
        certifier_(problem, settings, monitor),
        points_(std::max(problem.source.count, problem.support.count)),
        most_samples_(monitor.stop().max_samples.value_or(default_most_samples())) {}

  Fit solve(DualPoint start) {
    std::optional<Status> status;
    try {
      if (!resume()) begin(std::move(start));
      while (!status) {
        between_checks_ = true;
        while (samples_ < stage_end_ && !out_of_budget()) {
          run_until_report();
          monitor_.checkpoints().save_if_due(state());
        }
        // Saved before the check that may end the solve, so that a resumed one repeats it.
        if (is_close()) monitor_.checkpoints().save(state());
        between_checks_ = false;
        assess();
        average_.begin_stage();
        stage_end_ = next_stage_end();
        status = check_status();
      }
      if (settings_.certify && !fit_.certified) certifier_.certify(fit_, kEverySweep);
    } catch (const Interrupted& interruption) {
      status = interruption.status;
      if (between_checks_) monitor_.checkpoints().save(state());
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
    return {problem_,
            {problem_.epsilon, arithmetic_, slack_for(problem_, settings_.tolerance), false},
            monitor_};
  }

  /// A checkpoint continues only the same sequence of steps. For any other it is a warm start.
  bool same_steps(Archive& archive) const {
    const std::array<std::pair<const char*, double>, 6> choices{{
        {"sgd.step", static_cast<int>(options_.step)},
        {"sgd.step_scale", options_.step_scale.value_or(0)},
        {"sgd.batch_size", options_.batch_size.value_or(0)},
        {"sgd.report_every", options_.report_every.value_or(0)},
        {"sgd.seed_high", options_.seed >> 32U},
        {"sgd.seed_low", options_.seed & 0xFFFFFFFFU},
    }};
    return std::ranges::all_of(choices, [&archive](const auto& choice) {
      double stored = choice.second;
      archive.number(choice.first, stored);
      return archive.has(choice.first) && stored == choice.second;
    });
  }

  void persist(Archive& archive, DualPoint& potentials) {
    bool doubles = arithmetic_ == Arithmetic::f64;
    archive.number("sgd.doubles", doubles);
    arithmetic_ = doubles ? Arithmetic::f64 : Arithmetic::f32;
    archive.point("sgd.iterate", potentials);
    archive.point("sgd.checked", fit_.point);
    archive.number("sgd.error", fit_.error);
    archive.on_support("sgd.older_log_nu", older_log_nu_);
    archive.on_support("sgd.last_log_nu", last_log_nu_);
    archive.number("sgd.samples", samples_);
    archive.number("sgd.skipped", skipped_);
    archive.number("sgd.stage_end", stage_end_);
    archive.number("sgd.start_size", start_size_);
    archive.number("sgd.stream", random_.last_stream);
    average_.persist(archive);
    certifier_.persist(archive);
    monitor_.persist_counts(archive);
  }

  Checkpointer::Fields state() {
    return [this](Archive& archive) {
      same_steps(archive);
      DualPoint potentials = stepper_->potentials();
      persist(archive, potentials);
      DualPoint result = candidate();
      archive.on_support("psi", is_finite(result) ? result.psi : fit_.point.psi);
    };
  }

  bool resume() {
    DualPoint potentials;
    monitor_.checkpoints().load([&](Archive& archive) {
      if (same_steps(archive)) persist(archive, potentials);
    });
    if (potentials.a.empty() || potentials.psi.empty()) return false;
    stepper_.emplace(problem_, options_, std::move(potentials), arithmetic_ != Arithmetic::f64);
    return true;
  }

  void begin(DualPoint start) {
    const bool warm = !start.psi.empty();
    if (arithmetic_ == Arithmetic::tf32) arithmetic_ = Arithmetic::f32;
    if (warm && start.a.empty()) {
      start.a = sketch_sweep(problem_, start.psi, kCheckProbes, passes(), random_).a;
    }
    if (!warm) {
      start = sketch_sweep(problem_, filled(problem_.backend(), problem_.support.count, 0),
                           kStartDraws, passes(), random_);
    }
    const Target target = target_of(problem_, start.psi);
    start = {combine({{1, start.a}}, target.mean), combine({{1, start.psi}}, -target.mean)};
    if (settings_.precision == Precision::automatic && floats_too_coarse(start)) {
      arithmetic_ = Arithmetic::f64;
    }
    stepper_.emplace(problem_, options_, Stepper::in_step_units(problem_, options_, start),
                     arithmetic_ != Arithmetic::f64);
    stage_end_ = next_stage_end();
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
  void run_until_report() {
    monitor_.poll();
    const Index batch = batch_size();
    // By default a reduction comes after at least as many samples as it reads, so it is O(1) a
    // step.
    const Index stale = batch == 1 ? samples_ / kSamplesPerBatchShare : 0;
    const Index usual =
        std::max(kBatchesPerReport, std::min(std::max(points_, stale), Index{1} << 22) / batch);
    const Index batches =
        std::min(options_.report_every.value_or(usual), monitor_.iterations_left());
    const bool free_to_cut = !options_.batch_size && !options_.report_every;
    const Index left = std::min(most_samples_, free_to_cut ? stage_end_ : most_samples_) - samples_;
    const Index samples = batches > left / batch ? left : batches * batch;
    stepper_->run(skipped_ + samples_, samples, batch);
    samples_ += samples;
    monitor_.count_samples(samples);
    monitor_.count_iterations(kernels::divide_up(samples, batch));
    if (averages()) average_.add(stepper_->point(), samples);
    if (samples_ < stage_end_ && !out_of_budget()) report_gradient();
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
    if (!averages() || older_log_nu_.empty() || cautious > kLinearRegime)
      return cautious + seen.outlier_error;
    const double drift = divergence(log_nu, older_log_nu_);
    if (problem_.mixing) return std::max(cautious, 4 * drift) + seen.outlier_error;
    return std::min(cautious, std::max(seen.likely_error(problem_), drift)) + seen.outlier_error;
  }

  [[nodiscard]] bool is_close() const {
    return fit_.error < 8 * settings_.tolerance || out_of_budget();
  }

  void assess() {
    check_functor(problem_.backend(), problem_.cost);
    DualPoint point = candidate();
    diverged_ = !is_finite(point);
    if (diverged_) return;
    const bool close = is_close();
    const Probe seen = record(std::move(point), close ? kCheckProbes : 2 * kReportProbes);
    Vec log_nu = log_answer(problem_, fit_.point.psi);
    fit_.error = estimate_error(seen, log_nu);
    older_log_nu_ = std::exchange(last_log_nu_, std::move(log_nu));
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
    if (!settings_.exact_checks) return 0;
    return static_cast<Index>(kExactCheckShare * (pairs + kFreePairs) /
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
    fit_.error = estimate_error(seen, log_answer(problem_, fit_.point.psi));
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  const Sgd& options_;
  Monitor& monitor_;
  kernels::Capabilities device_;

  Arithmetic arithmetic_;
  RandomSource random_;
  Certifier certifier_;
  Index points_;
  Index most_samples_;

  std::optional<Stepper> stepper_;
  TailAverage average_;
  /// log nu at the last two checks.
  Vec older_log_nu_;
  Vec last_log_nu_;
  Fit fit_;
  Index samples_ = 0;
  Index skipped_ = 0;
  Index stage_end_ = 0;
  double start_size_ = 0;
  /// Whether the last estimate had enough probes to stop on.
  bool trusted_ = false;
  bool diverged_ = false;
  /// Whether the state is one that a checkpoint can continue from.
  bool between_checks_ = false;
};

}  // namespace

Fit solve_by_sgd(const Problem& problem, const SolverSettings& settings, const Sgd& options,
                 DualPoint start, Monitor& monitor) {
  return SgdSolver(problem, settings, options, monitor).solve(std::move(start));
}

}  // namespace sower
