#include "host/solvers/sgd/sgd.hpp"

#include "host/accuracy/partners.hpp"
#include "host/accuracy/sketch.hpp"
#include "host/core/text.hpp"
#include "host/problem/cost_table.hpp"
#include "host/problem/extent.hpp"
#include "host/solvers/sgd/certifier.hpp"
#include "host/solvers/sgd/sgd_judge.hpp"
#include "host/solvers/sgd/tail_average.hpp"

#include <algorithm>
#include <array>
#include <iomanip>

namespace sower {
namespace {

constexpr Index kStartDraws = 64;
constexpr Index kWarmStartDraws = 512;
constexpr Index kFirstStageVisits = 4;
/// A stage ends when the pairs have grown by this factor. Two stages are the last half of the run.
constexpr double kStageGrowth = 1.4142;
/// A stage that can end the solve is cut or stretched, within these, to where it should.
constexpr double kLeastStageGrowth = 1.15;
constexpr double kMostStageGrowth = 1.7;
/// It aims this far below the tolerance, since missing it costs another stage.
constexpr double kAimBelowTolerance = 0.9;
/// A measurement that is not needed waits for this many times its own cost in steps.
constexpr double kStepsPerMeasurement = 12;
/// Exact checks may take this share of the time spent sampling; more if the caller certifies.
constexpr double kExactCheckShare = 0.5;
/// Sweeps of this many pairs are always affordable.
constexpr double kFreePairs = 1 << 22;
/// Lost checks in a row that end the solve. The paper's steps can come back from a few.
constexpr Index kMostLostChecks = 12;

class SgdIteration final : public Iteration {
 public:
  SgdIteration(const Problem& problem, const Sgd& options, DualPoint start,
               const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
        settings_(solve.settings),
        options_(options),
        monitor_(solve.monitor),
        warn_(solve.warn),
        device_(problem.backend().capabilities()),
        schedule_(problem, options),
        random_{options.seed},
        certifier_(problem, solve.settings, solve.monitor),
        judge_(problem, schedule_),
        start_(std::move(start)) {
    if (precision_.arithmetic() == Arithmetic::tf32) precision_.set(Arithmetic::f32);
  }

  /// Only a caller who set no limit of any kind gets the default.
  [[nodiscard]] Limits limits(const Stop& stop) const override {
    if (stop.max_samples || stop.max_seconds || stop.max_iterations)
      return {stop.max_iterations.value_or(kNoLimit), stop.max_samples.value_or(kNoLimit)};
    constexpr Index kFewestSamples = Index{1} << 24;
    constexpr Index kSamplesPerPoint = Index{1} << 18;
    // A crossed draw costs more and does more, so there are fewer.
    constexpr Index kMostSaving = 32;
    const Index saving = std::min(schedule_.block(kNoLimit), kMostSaving);
    return {.samples = std::max(kFewestSamples, points() * kSamplesPerPoint / saving)};
  }

  Outcome begin() override {
    if (!stepper_ && start_from(std::move(start_))) return {.measured = &judge_.result()};
    between_checks_ = true;
    return {.awaits_measurement = true};
  }

  /// A moment's batches, or else the check at the end of a stage.
  Outcome step(const Budget& budget) override {
    reported_ = {};
    between_checks_ = !stage_is_over(budget);
    if (!between_checks_) return end_stage(budget);
    advance(budget);
    if (stage_is_over(budget)) {
      // Saved before the check that may end the solve, so that a resumed one repeats it.
      return {.awaits_measurement = true, .is_milestone = is_close(budget)};
    }
    return {.measured = report_is_due() ? measure_for_listener() : nullptr,
            .finality = Finality::provisional};
  }

  Fit conclude(Status status) override {
    interrupted_ = status == Status::cancelled || status == Status::max_seconds;
    if (interrupted_ && judge_.has_result() && checked_pairs_ < pairs_) check_briefly();
    // A limit is not why an additive step that was moving away has no answer. A log step is an
    // average, which is noisy at first but does not run away.
    if (schedule_.additive() && judge_.lost_checks() > 0 && status != Status::cancelled)
      status = Status::diverged;
    Fit fit = result_of(status);
    fit.status = status;
    return fit;
  }

  void certify(Fit& fit) override { certifier_.certify(fit, kEverySweep); }

  void load(Archive& archive) override {
    DualPoint potentials;
    if (same_steps(archive)) persist(archive, potentials);
    if (potentials.a.empty() || potentials.psi.empty() || !judge_.has_result()) return;
    stepper_.emplace(problem_, schedule_, std::move(potentials), pass_settings(), far_);
  }

  void save(Archive& archive) override {
    same_steps(archive);
    DualPoint potentials = stepper_->potentials();
    persist(archive, potentials);
    DualPoint result = candidate();
    const bool usable = judge_.is_finite(result) && judge_.lost_checks() == 0;
    if (!usable) result.psi = judge_.result().point.psi.clone();
    archive.on_support("psi", result.psi);
  }

  [[nodiscard]] bool can_save() const override { return between_checks_; }

 private:
  static constexpr Index kEverySweep = 100000;

  [[nodiscard]] Index seen() const { return skipped_ + pairs_; }

  [[nodiscard]] PassSettings pass_settings() const {
    return {problem_.epsilon, precision_.arithmetic(),
            problem_.marginal->slack_for(problem_, settings_.tolerance), false};
  }

  [[nodiscard]] Passes passes() const { return {problem_, pass_settings(), monitor_}; }

  [[nodiscard]] DualPoint candidate() const {
    return average_.empty() ? stepper_->point() : average_.mean();
  }

  /// A few hundredths of a second, or a part of the work so far if no one is waiting.
  [[nodiscard]] Index spare_pairs() const {
    constexpr double kSeconds = 0.04;
    constexpr Index kStepsPerRepeat = 4;
    const double moment =
        kSeconds * device_.pairs_per_second / (1 + problem_.cost.dimension / 16.0);
    return std::max(static_cast<Index>(moment), interrupted_ ? 0 : pairs_ / kStepsPerRepeat);
  }

  Assessment assess(DualPoint point, RandomSource& random, bool exactly = false) {
    return judge_.assess({problem_, passes(), *stepper_, random, spare_pairs()}, std::move(point),
                         seen(), exactly);
  }

  // Checkpoints.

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

  /// The steps depend on the pairs seen, so any block can take up from any other.
  void persist(Archive& archive, DualPoint& potentials) {
    bool doubles = precision_.arithmetic() == Arithmetic::f64;
    archive.number("sgd.doubles", doubles);
    precision_.set(doubles ? Arithmetic::f64 : Arithmetic::f32);
    archive.point("sgd.iterate", potentials);
    archive.number("sgd.error", error_);
    archive.number("sgd.samples", samples_);
    // A file without the record is of single pairs.
    pairs_ = std::max(pairs_, samples_);
    archive.number("sgd.pairs", pairs_);
    archive.number("sgd.checked_pairs", checked_pairs_);
    archive.number("sgd.skipped", skipped_);
    archive.number("sgd.stage_end", stage_end_);
    archive.number("sgd.stream", random_.last_stream);
    archive.on_source("sgd.far_rows", far_.rows);
    archive.on_support("sgd.far_columns", far_.columns);
    average_.persist(archive);
    judge_.persist(archive);
    certifier_.persist(archive);
    Monitor::Counts& counts = monitor_.counts();
    archive.number("iterations", counts.iterations);
    archive.number("samples", counts.samples);
    archive.number("pair_evaluations", counts.pair_evaluations);
  }

  // The start.

  /// Returns whether the start is itself within the tolerance.
  bool start_from(DualPoint start) {
    const bool warm = !start.psi.empty();
    const Vec zeros = filled(problem_.backend(), problem_.support.count, 0);
    const bool tends_far_points = schedule_.crossed() && !schedule_.additive();
    if (warm) {
      if (start.a.empty())
        start.a = sketch_rows(problem_, start.psi, kWarmStartDraws, passes(), random_);
      if (tends_far_points) far_ = find_far_points(problem_, start);
    } else if (tends_far_points) {
      std::tie(start, far_) = start_with_far_points(problem_, kStartDraws, passes(), random_);
    } else {
      start = sketch_sweep(problem_, zeros, kStartDraws, passes(), random_);
    }
    const double mean = Target(problem_, start.psi).mean();
    start = {combine({{1, start.a}}, mean), combine({{1, start.psi}}, -mean)};
    widen_for(start);
    const double partners = check_partners(start.psi, zeros);
    stepper_.emplace(problem_, schedule_, Stepper::in_step_units(problem_, options_, start),
                     pass_settings(), far_);
    stage_end_ = std::max<Index>(
        std::max<Index>(32, kFirstStageVisits * schedule_.block(0)) * points(), 1024);
    Assessment first = assess(std::move(start), random_, warm);
    error_ = first.fit.error;
    judge_.begin(std::move(first), warm);
    if (!warm || schedule_.additive()) return false;
    if (error_ <= settings_.tolerance && !settings_.certify &&
        !problem_.marginal->couples_columns())
      return true;
    // The first steps are large enough to erase a good start, so skip to those that suit its error.
    const double variance = static_cast<double>(problem_.support.group_size(0)) / partners;
    const double pairs = std::max(1.0, variance) / std::max(error_, settings_.tolerance / 16);
    skipped_ = static_cast<Index>(std::min(pairs * static_cast<double>(points()), 0x1p50));
    return false;
  }

  [[nodiscard]] Index points() const { return schedule_.points(); }

  /// The prior's rows miss how a plan spreads between distant clouds, and the start's are noisy.
  /// Both understate the partners, so the warning needs both.
  double check_partners(const Vec& psi, const Vec& zeros) {
    double partners = count_partners(problem_, zeros, pass_settings(), monitor_);
    if (!are_few_partners(problem_, partners)) return partners;
    partners = std::max(partners, count_partners(problem_, psi, pass_settings(), monitor_));
    if (are_few_partners(problem_, partners)) {
      warn_(Message("sampling cannot help here: each source point has about ", std::setprecision(2),
                    partners, " partners among the ", problem_.support.group_size(0),
                    " support points, so sgd will be far slower than sweeps; use sinkhorn, or a "
                    "larger ",
                    FieldName("epsilon")));
    }
    return partners;
  }

  void widen_for(const DualPoint& start) {
    const double size = weighted_norm(problem_.source.weights, start.a);
    precision_.climb_until([&](Arithmetic /*arithmetic*/) { return passes().expected_error(size); },
                           std::sqrt(settings_.tolerance) / (1 + problem_.epsilon / problem_.eta));
  }

  // Steps.

  [[nodiscard]] bool batches_are_cut() const {
    return schedule_.batch_size(seen()) > schedule_.longest_launch(seen());
  }

  [[nodiscard]] bool is_at_report() const {
    const Index iterations = monitor_.iterations();
    return options_.report_every && iterations % *options_.report_every == 0 && !batches_are_cut();
  }

  /// A caller who says when to report hears of nothing in between, unless a batch is too long.
  [[nodiscard]] bool stage_is_over(const Budget& budget) const {
    return budget.exhausted() || (pairs_ >= stage_end_ &&
                                  (!options_.report_every || is_at_report() || batches_are_cut()));
  }

  /// A moment's batches, and the reduction of S.
  void advance(const Budget& budget) {
    monitor_.poll();
    const Index block = schedule_.block(seen());
    Index batch = schedule_.batch_size(seen());
    Index samples = budget.samples_left();
    Index batches = 0;
    if (batches_are_cut()) {
      // It counts as one, and runs as batches of the usual size.
      const Index rest_of_batch = batch - samples_ % batch;
      batch = schedule_.usual_batch_size(seen());
      samples = std::min({samples, rest_of_batch, schedule_.longest_launch(seen()),
                          batch * schedule_.most_batches(seen(), batch)});
      batches = samples == rest_of_batch || samples == budget.samples_left() ? 1 : 0;
    } else {
      const std::optional<Index>& every = options_.report_every;
      batches = std::min({every ? *every - monitor_.iterations() % *every
                                : schedule_.batches_between_reductions(seen()),
                          schedule_.most_batches(seen(), batch), budget.iterations_left()});
      samples = std::min(samples, batches * batch);
      if (!options_.batch_size && !every) {
        samples = std::min(samples, block * kernels::divide_up(stage_end_ - pairs_, block * block));
      }
      batches = kernels::divide_up(samples, batch);
    }
    const Index pairs = stepper_->run({skipped_ + samples_, samples, block, seen()}, batch);
    samples_ += samples;
    pairs_ += pairs;
    monitor_.count_samples(samples);
    monitor_.count_pairs(pairs);
    monitor_.count_iterations(batches);
    if (!schedule_.additive()) average_.add(stepper_->point(), pairs);
    if (device_.gpu) problem_.backend().wait();  // or the clock would not see the queued work
  }

  // Checks.

  /// The steps between two counts of pairs, in pairs of a sweep that take as long.
  [[nodiscard]] double effort_since(Index pairs) const {
    const double draw = device_.pairs_per_second / device_.samples_per_second;
    const auto block = static_cast<double>(schedule_.block(seen()));
    return static_cast<double>(pairs_ - pairs) * (draw + block - 1) / block;
  }

  [[nodiscard]] bool measurement_is_cheap(Index last_pairs) const {
    // Its work on vectors, for each point, in pairs at d = 3.
    constexpr Index kPairsPerPoint = 200;
    const Index cost = pairs_to_probe(problem_, seen()) + kPairsPerPoint * problem_.points();
    return effort_since(last_pairs) >= kStepsPerMeasurement * static_cast<double>(cost);
  }

  [[nodiscard]] bool report_is_due() const {
    if (!monitor_.has_listener()) return false;
    if (options_.report_every) return is_at_report();
    constexpr Index kReportsPerDoubling = 16;
    const Index last = std::max(reported_pairs_, checked_pairs_);
    return pairs_ - last >= last / kReportsPerDoubling && measurement_is_cheap(last);
  }

  const Fit* measure_for_listener() {
    DualPoint point = candidate();
    reported_pairs_ = pairs_;
    if (!judge_.is_finite(point)) return nullptr;
    // Draws of its own, so that listening does not change the result.
    constexpr std::uint64_t kMostStreamsPerMeasurement = 64;
    RandomSource random{~options_.seed,
                        kMostStreamsPerMeasurement * static_cast<std::uint64_t>(samples_)};
    reported_ = assess(std::move(point), random).fit;
    reported_.point.a = {};
    return &reported_;
  }

  /// The error falls like 1 / pairs.
  [[nodiscard]] double pairs_needed() const {
    return static_cast<double>(skipped_ + checked_pairs_) * error_ /
               (kAimBelowTolerance * settings_.tolerance) -
           static_cast<double>(skipped_);
  }

  [[nodiscard]] bool is_close(const Budget& budget) const {
    return error_ < 8 * settings_.tolerance || budget.exhausted();
  }

  /// From a good start, sweeps need about this many passes. The first estimates of the error are
  /// too cautious to judge by.
  [[nodiscard]] bool sweeps_are_quicker() const {
    constexpr double kPasses = 4;
    constexpr double kPassesBeforeJudging = 0.5;
    const auto pass = static_cast<double>(problem_.pairs());
    const auto pairs = static_cast<double>(pairs_);
    return pairs > kPasses * pass ||
           (pairs > kPassesBeforeJudging * pass && checked_pairs_ == pairs_ &&
            pairs_needed() - pairs > kPasses * pass);
  }

  Outcome end_stage(const Budget& budget) {
    DualPoint point = candidate();
    check_functor(problem_.backend(), problem_.cost);
    if (!judge_.is_finite(point)) return {.dead_end = Status::diverged};
    const auto pairs = static_cast<double>(pairs_);
    const bool due = budget.exhausted() || options_.report_every || checked_pairs_ == 0 ||
                     pairs_needed() < 1.2 * pairs || pairs > kMostStageGrowth * checked_pairs_ ||
                     measurement_is_cheap(checked_pairs_);
    Outcome outcome{.measured = due ? check(point.clone(), budget) : nullptr};
    if (judge_.lost_checks() >= kMostLostChecks) outcome.dead_end = Status::diverged;
    if (settings_.yields_to_sweeps && sweeps_are_quicker()) outcome.dead_end = Status::stalled;

    judge_.end_stage(std::move(point));
    average_.begin_stage(schedule_.memory());
    const double needed = pairs_needed() / pairs;
    const bool aims = schedule_.crossed() && needed < kMostStageGrowth;
    stage_end_ =
        static_cast<Index>(pairs * (aims ? std::max(needed, kLeastStageGrowth) : kStageGrowth));
    return outcome;
  }

  const Fit* check(DualPoint point, const Budget& budget) {
    const double tolerance = settings_.tolerance;
    Assessment checked = assess(std::move(point), random_);
    // Sampled partners can miss what the steps have missed too, so the last word is an exact one.
    if (checked.fit.error <= tolerance && !checked.exact) {
      checked = assess(std::move(checked.fit.point), random_, true);
    }
    const bool promising = checked.fit.error <= tolerance;
    const Index sweeps = settings_.certify && promising ? kEverySweep : affordable_sweeps();
    const bool tiny = static_cast<double>(problem_.pairs()) <= kFreePairs / 64;
    if (sweeps >= 2 && (promising || tiny || budget.exhausted())) {
      certifier_.certify(checked.fit, sweeps);
    }
    error_ = checked.fit.error;
    checked_pairs_ = pairs_;
    reported_ = {.point = {{}, checked.fit.point.psi.clone()},
                 .objective = checked.fit.objective,
                 .error = error_,
                 .gradient_norm = checked.fit.gradient_norm,
                 .certified = checked.fit.certified};
    judge_.record(std::move(checked), error_ <= tolerance);
    return &reported_;
  }

  void check_briefly() {
    DualPoint point = candidate();
    if (!judge_.is_finite(point)) {
      judge_.record_blow_up();
      return;
    }
    judge_.record(assess(std::move(point), random_), false);
  }

  [[nodiscard]] Index affordable_sweeps() const {
    if (!settings_.exact_checks) return 0;
    return static_cast<Index>(kExactCheckShare * (effort_since(0) + kFreePairs) /
                              static_cast<double>(2 * pairs_per_pass(problem_)));
  }

  Fit result_of(Status status) {
    if (!judge_.has_result())
      return sketched_fit(problem_, precision_.arithmetic(), settings_.seed, {}, monitor_);
    // Its few probes must not be interrupted, or there would be no result.
    Monitor unlimited;
    const Passes last_passes(problem_, pass_settings(), unlimited);
    Fit fit = judge_.conclude({problem_, last_passes, *stepper_, random_, spare_pairs()}, seen(),
                              status == Status::converged || status == Status::stalled, warn_);
    monitor_.count_pairs(unlimited.counts().pair_evaluations);
    return fit;
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  const Sgd& options_;
  Monitor& monitor_;
  const Warn& warn_;
  kernels::Capabilities device_;
  SgdSchedule schedule_;
  RandomSource random_;
  Certifier certifier_;
  SgdJudge judge_;

  DualPoint start_;
  /// What the last step measured.
  Fit reported_;
  FarPoints far_;
  std::optional<Stepper> stepper_;
  TailAverage average_;
  Index samples_ = 0;
  /// Those of the steps; then the count at the last check, at the last report between checks, and
  /// at the stage's end.
  Index pairs_ = 0;
  Index checked_pairs_ = 0;
  Index reported_pairs_ = 0;
  Index stage_end_ = 0;
  /// The pairs that a warm start is worth.
  Index skipped_ = 0;
  /// At the last check.
  double error_ = kInfinity;
  /// Whether the state is one that a checkpoint can continue from.
  bool between_checks_ = false;
  bool interrupted_ = false;
};

}  // namespace

Fit solve_by_sgd(const Problem& problem, const Sgd& options, DualPoint start,
                 const SolveContext& solve) {
  SgdIteration iteration(problem, options, std::move(start), solve);
  return drive(iteration, solve);
}

}  // namespace sower
