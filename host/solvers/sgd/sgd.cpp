#include "host/solvers/sgd/sgd.hpp"

#include "host/accuracy/sketch.hpp"
#include "host/problem/cost_table.hpp"
#include "host/solvers/sgd/certifier.hpp"
#include "host/solvers/sgd/incumbent.hpp"
#include "host/solvers/sgd/stages.hpp"
#include "host/solvers/sgd/start.hpp"
#include "host/solvers/sgd/tail_average.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

/// Failed checks in a row that end the solve. The paper's steps can come back from a few.
constexpr Index kMostFailedChecks = 12;
/// The host waits when it is this far ahead of the device, by the rough rates. Otherwise a time
/// limit or Ctrl-C would come too late to stop the work.
constexpr double kMostQueuedSeconds = 0.25;
/// Of the error that the objective may have.
constexpr double kRoundingShareOfGoal = 0.25;
/// For a caller who wants a proof: more than any proof takes.
constexpr Index kSweepsForProof = 100000;
/// With so few pairs, sweeps cost less than probes, and every check has them.
constexpr Index kMostPairsToAlwaysSweep = Index{1} << 16;

/// A checkpoint continues only the same sequence of steps. For any other it is a warm start.
bool has_same_steps(Archive& archive, const Sgd& options) {
  const std::array<std::pair<const char*, double>, 6> choices{{
      {"sgd.step", static_cast<int>(options.step)},
      {"sgd.step_scale", options.step_scale.value_or(0)},
      {"sgd.batch_size", options.batch_size.value_or(0)},
      {"sgd.report_every", options.report_every.value_or(0)},
      {"sgd.seed_high", options.seed >> 32U},
      {"sgd.seed_low", options.seed & 0xFFFFFFFFU},
  }};
  return std::ranges::all_of(choices, [&archive](const auto& choice) {
    double stored = choice.second;
    archive.number(choice.first, stored);
    return archive.has(choice.first) && stored == choice.second;
  });
}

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
        schedule_(problem, options),
        stages_(problem, options, schedule_, solve.settings.tolerance, solve.monitor),
        random_{options.seed},
        estimator_(problem, schedule_),
        certifier_(problem, solve.settings, solve.monitor),
        given_start_(std::move(start)) {
    if (precision_.arithmetic() == Arithmetic::tf32) precision_.set(Arithmetic::f32);
  }

  [[nodiscard]] Limits limits(const Stop& stop) const override { return stages_.limits(stop); }

  Outcome begin() override {
    if (!stepper_ && start()) return {.measured = &incumbent_.fit()};
    between_checks_ = true;
    return {.awaits_measurement = true};
  }

  /// A group of batches, or else the end of a stage.
  Outcome step(const Budget& budget) override {
    reported_ = {};
    between_checks_ = !stages_.stage_is_over(budget);
    if (!between_checks_) return end_stage(budget);
    run(stages_.next_group(budget));
    if (stages_.stage_is_over(budget)) {
      // Saved before the check that may end the solve, so that a resumed one repeats it.
      return {.awaits_measurement = true, .is_milestone = stages_.may_end_soon(budget)};
    }
    return {.measured = stages_.report_is_due() ? measure_for_listener() : nullptr,
            .finality = Finality::provisional};
  }

  Fit conclude(Status status) override {
    interrupted_ = status == Status::cancelled || status == Status::max_seconds;
    if (interrupted_ && has_started() && stages_.has_unchecked_steps())
      incumbent_.offer(assess(candidate(), random_), false);
    // Additive steps that were moving away have diverged, whatever limit ended them. A log step is
    // an average, which is noisy at first but does not run away.
    if (schedule_.additive() && incumbent_.failed_checks() > 0 && status != Status::cancelled)
      status = Status::diverged;
    Fit fit = result(status != Status::converged && status != Status::stalled);
    fit.status = status;
    return fit;
  }

  void certify(Fit& fit) override { certifier_.certify(fit, kSweepsForProof); }

  void load(Archive& archive) override {
    DualPoint potentials;
    if (has_same_steps(archive, options_)) persist(archive, potentials);
    if (potentials.a.empty() || potentials.psi.empty() || !incumbent_.exists()) return;
    stepper_.emplace(problem_, schedule_, std::move(potentials), pass_settings(), far_);
  }

  void save(Archive& archive) override {
    has_same_steps(archive, options_);
    DualPoint potentials = stepper_->potentials();
    persist(archive, potentials);
    DualPoint point = candidate();
    if (incumbent_.failed_checks() > 0 || estimator_.has_blown_up(point))
      point.psi = incumbent_.fit().point.psi.clone();
    archive.on_support("psi", point.psi);
  }

  [[nodiscard]] bool can_save() const override { return between_checks_; }

 private:
  /// Returns whether the start is itself within the tolerance.
  bool start() {
    const double tolerance = settings_.tolerance;
    const bool warm = !given_start_.psi.empty();
    auto [point, far] =
        complete_start(problem_, schedule_, std::move(given_start_), passes(), random_);
    far_ = std::move(far);
    const double size = weighted_norm(problem_.source.weights, point.a);
    precision_.climb_until(
        [&](Arithmetic /*arithmetic*/) { return passes().expected_error(size); },
        std::min(std::sqrt(tolerance) / (1 + problem_.epsilon / problem_.eta),
                 kRoundingShareOfGoal * settings_.objective.allowed(size) / problem_.epsilon));
    const double partners = check_partners(problem_, point.psi, pass_settings(), monitor_, warn_);
    stepper_.emplace(problem_, schedule_, Stepper::in_step_units(problem_, options_, point),
                     pass_settings(), far_);
    incumbent_.begin(estimator_.assess_start(context(passes(), random_), std::move(point),
                                             warm ? Partners::all : Partners::sampled),
                     warm);
    const double error = incumbent_.fit().error;
    const bool builds_on_it = warm && !schedule_.additive();
    stages_.begin(error, builds_on_it ? pairs_worth(problem_, error, tolerance, partners) : 0);
    return builds_on_it && incumbent_.fit().meets(settings_) && !settings_.certify &&
           !problem_.marginal->couples_columns();
  }

  void run(const BatchGroup& group) {
    monitor_.poll();
    const Index pairs = stepper_->run(group.samples, group.batch_size);
    if (!schedule_.additive()) average_.add(stepper_->point(), pairs);
    stages_.count(group.samples.count, pairs);
    monitor_.count_samples(group.samples.count);
    monitor_.count_pairs(pairs);
    monitor_.count_iterations(group.iterations);
    queued_seconds_ += schedule_.seconds_for(group.samples, group.batch_size);
    if (queued_seconds_ < kMostQueuedSeconds) return;
    problem_.backend().wait();
    queued_seconds_ = 0;
  }

  Outcome end_stage(const Budget& budget) {
    DualPoint point = candidate();
    Outcome outcome;
    if (stages_.check_is_due(budget)) {
      outcome.measured = check(point.clone(), budget);
      if (outcome.measured == nullptr) return {.dead_end = Status::diverged};
    }
    if (incumbent_.failed_checks() >= kMostFailedChecks) outcome.dead_end = Status::diverged;
    if (settings_.yields_to_sweeps && stages_.sweeps_are_quicker())
      outcome.dead_end = Status::stalled;
    estimator_.end_stage(std::move(point));
    average_.begin_stage(schedule_.forgetting_factor());
    stages_.begin_next_stage();
    return outcome;
  }

  /// Null if the potentials have blown up.
  const Fit* check(DualPoint point, const Budget& budget) {
    check_functor(problem_.backend(), problem_.cost);
    Assessment checked = assess(std::move(point), random_);
    Fit& fit = checked.fit;
    picks_needed_ = checked.picks_needed;
    // Sampled partners can miss what the steps have missed too, so the last word is an exact one.
    if (fit.error <= settings_.tolerance && !checked.exact)
      checked = assess(std::move(fit.point), random_, Partners::all);
    if (!fit.measured) return nullptr;
    // A bound takes one sweep, and another to say how good that is.
    constexpr Index kFewestSweeps = 2;
    const Index sweeps = sweeps_for_check(fit.error <= settings_.tolerance, budget);
    if (sweeps >= kFewestSweeps) certifier_.certify(fit, sweeps);
    stages_.note_check(std::max(fit.error, fit.objective_as_error(settings_)));
    reported_ = {.point = {{}, fit.point.psi.clone()},
                 .objective = fit.objective,
                 .error = fit.error,
                 .gradient_norm = fit.gradient_norm,
                 .certified = fit.certified,
                 .objective_error = fit.objective_error};
    incumbent_.offer(std::move(checked), reported_.meets(settings_));
    return &reported_;
  }

  [[nodiscard]] Index sweeps_for_check(bool within_tolerance, const Budget& budget) const {
    if (within_tolerance && settings_.certify) return kSweepsForProof;
    const bool wanted =
        within_tolerance || budget.exhausted() || problem_.pairs() <= kMostPairsToAlwaysSweep;
    return wanted && settings_.exact_checks ? stages_.affordable_sweeps() : 0;
  }

  const Fit* measure_for_listener() {
    stages_.note_report();
    // Draws of its own, so that listening does not change the result.
    constexpr std::uint64_t kMostStreamsPerMeasurement = 64;
    RandomSource random{~options_.seed,
                        kMostStreamsPerMeasurement * static_cast<std::uint64_t>(stages_.samples())};
    reported_ = assess(candidate(), random).fit;
    reported_.point.a = {};
    return reported_.measured ? &reported_ : nullptr;
  }

  Assessment assess(DualPoint point, RandomSource& random, Partners partners = Partners::sampled) {
    queued_seconds_ = 0;
    return estimator_.assess(context(passes(), random), std::move(point), incumbent_.fit().point,
                             partners);
  }

  Fit result(bool stopped_short) {
    if (!has_started())
      return sketched_fit(problem_, precision_.arithmetic(), settings_.seed, {}, monitor_);
    // Its few probes must not be interrupted, or there would be no result.
    Monitor unlimited;
    estimator_.forget_drift();
    Fit fit = incumbent_.conclude(context({problem_, pass_settings(), unlimited}, random_),
                                  estimator_, stopped_short, warn_);
    monitor_.count_pairs(unlimited.counts().pair_evaluations);
    return fit;
  }

  /// The steps depend on the pairs seen, so any block can take up from any other.
  void persist(Archive& archive, DualPoint& potentials) {
    bool doubles = precision_.arithmetic() == Arithmetic::f64;
    archive.number("sgd.doubles", doubles);
    precision_.set(doubles ? Arithmetic::f64 : Arithmetic::f32);
    archive.point("sgd.iterate", potentials);
    archive.number("sgd.picks", picks_needed_);
    archive.number("sgd.stream", random_.last_stream);
    archive.on_source("sgd.far_rows", far_.rows);
    archive.on_support("sgd.far_columns", far_.columns);
    stages_.persist(archive);
    average_.persist(archive);
    estimator_.persist(archive);
    incumbent_.persist(archive);
    certifier_.persist(archive);
    Monitor::Counts& counts = monitor_.counts();
    archive.number("iterations", counts.iterations);
    archive.number("samples", counts.samples);
    archive.number("pair_evaluations", counts.pair_evaluations);
  }

  [[nodiscard]] bool has_started() const { return stepper_ && incumbent_.exists(); }

  [[nodiscard]] DualPoint candidate() const {
    return average_.empty() ? stepper_->point() : average_.mean();
  }

  [[nodiscard]] PassSettings pass_settings() const {
    return {problem_.epsilon, precision_.arithmetic(),
            problem_.marginal->slack_for(problem_, settings_.tolerance), false};
  }

  [[nodiscard]] Passes passes() const { return {problem_, pass_settings(), monitor_}; }

  MeasurementContext context(const Passes& with, RandomSource& random) {
    return {problem_,
            with,
            *stepper_,
            random,
            stages_.seen(),
            stages_.spare_pairs(interrupted_),
            first_probe_size(problem_, stages_.seen(), picks_needed_)};
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  const Sgd& options_;
  Monitor& monitor_;
  const Warn& warn_;
  SgdSchedule schedule_;
  Stages stages_;
  RandomSource random_;
  ErrorEstimator estimator_;
  Certifier certifier_;
  Incumbent incumbent_;

  DualPoint given_start_;
  FarPoints far_;
  std::optional<Stepper> stepper_;
  TailAverage average_;
  /// What the last step measured.
  Fit reported_;
  /// By the last check.
  Index picks_needed_ = 0;
  /// Of the steps since the last wait.
  double queued_seconds_ = 0;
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
