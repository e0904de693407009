// A stage takes steps, and then tests their mean on draws that it has not seen. Steps barely move
// one cluster's potentials against another's, so where they fall behind, sweeps solve for one
// large sample in their place.

#include "host/solvers/stream/semi_discrete.hpp"

#include "host/problem/cost_scale.hpp"
#include "host/problem/extent.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"
#include "host/solvers/stream/column_steps.hpp"
#include "host/solvers/stream/coverage_test.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A stage aims this far below the tolerance, and multiplies the draws by these at least and most.
constexpr double kAimOfStage = 0.85;
constexpr double kLeastGrowthOfDraws = 1.4;
constexpr double kMostGrowthOfDraws = 4;
constexpr double kBatchesInFirstStage = 16;
/// Of the draws so far. A test needs fewer than the steps, since it seeks one number.
constexpr double kShareOfTest = 0.2;
constexpr double kFewestTested = 4096;
/// Steps have fallen behind when the error is this many times what their draws should leave, and
/// has fallen by less than this power of their growth.
constexpr double kMostErrorOverNoise = 8;
constexpr double kLeastOrder = 0.6;
/// Noise does not raise the error by this factor from one stage to the next.
constexpr double kMostRise = 4;
/// Of a sample that is held whole: 128 MiB, and points that sweeps can take in seconds.
constexpr double kMostHeldValues = 1 << 24;
constexpr double kMostHeldPoints = 1 << 20;
/// Cells catch only a part of each slow direction. The quick ones hold their scale times the error.
constexpr double kGainOverFound = 2;

class SemiDiscreteIteration final : public Iteration {
 public:
  SemiDiscreteIteration(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                        const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
        settings_(solve.settings),
        monitor_(solve.monitor),
        draws_(problem, draw, solve),
        passes_(problem, solve.settings, precision_.arithmetic(), solve.monitor),
        start_(std::move(start)) {}

  [[nodiscard]] Limits limits(const Stop& stop) const override { return FreshDraws::limits(stop); }

  Outcome begin() override {
    const bool is_warm = !start_.empty();
    passes_.count_points(problem_.source);
    if (!is_warm) start_ = cold_start();
    ColumnSteps& steps = steps_.emplace(problem_, start_, problem_.source.count, monitor_);
    if (is_warm) {
      // It may be good enough already. A test's margins are those of about this many more masses.
      constexpr double kMassesInMargins = 200;
      begin_test((steps.freedom() + kMassesInMargins) / settings_.tolerance);
    } else {
      stage_end_ =
          kBatchesInFirstStage * static_cast<double>(draws_.batch_near(steps.batch_size()));
    }
    return {.awaits_measurement = true};
  }

  /// One batch, for the steps or for their test.
  Outcome step(const Budget& budget) override {
    if (std::exchange(needs_sample_, false) && solve_for_sample(budget)) begin_test(stage_end_);
    ColumnSteps& steps = steps_.value();
    const auto left = static_cast<double>(budget.samples_left());
    if (!test_ && (steps.draws() >= stage_end_ || left <= test_size(steps.draws()) ||
                   budget.iterations_left() <= 2))
      begin_test(steps.draws());
    const Cloud batch = draws_.next(batch_size(left));
    monitor_.count_iterations(1);
    if (draws_.has_repeated()) {
      fit_ = {};
      return {.dead_end = Status::stalled};
    }
    if (!test_) {
      if (std::exchange(needs_scales_, false))
        steps.find_scales(passes_, batch, caution_, monitor_);
      steps.step(passes_, batch);
      return {};
    }
    test_->add(passes_, batch);
    const bool is_over = test_->points() >= test_end_ || budget.exhausted();
    return is_over && test_->has_result() ? end_stage(budget) : Outcome();
  }

  Fit conclude(Status status) override {
    if (start_.empty()) start_ = filled(problem_.backend(), problem_.support.count, 0);
    if (!fit_.exists())
      fit_ = passes_.unmeasured_fit(steps_ ? steps_->mean().clone() : std::move(start_));
    fit_.status = status;
    return std::move(fit_);
  }

  void save(Archive& archive) override {
    Vec mean = steps_.value().mean().clone();
    archive.on_support("psi", mean);
  }
  [[nodiscard]] bool can_save() const override { return steps_.has_value(); }

 private:
  static double test_size(double draws) { return std::max(kFewestTested, kShareOfTest * draws); }

  /// A test has at least two batches, and a light column's scale takes many draws to show.
  [[nodiscard]] Index batch_size(double left) const {
    const double wanted = test_ ? std::min(test_end_, test_->points() + left) / 2
                                : std::max(needs_scales_ ? kFewestTested : 0,
                                           static_cast<double>(steps_.value().batch_size()));
    return draws_.batch_near(static_cast<Index>(std::ceil(std::min(wanted, left))));
  }

  void begin_test(double draws) {
    test_.emplace(problem_, steps_.value().mean().clone());
    test_end_ = test_size(draws);
  }

  Outcome end_stage(const Budget& budget) {
    const CoverageTest& test = test_.value();
    Fit measured = test.result();
    if (measured.error > kMostRise * std::max(fit_.error, settings_.tolerance)) return retreat();
    const double of_sample = measured.objective_error;
    const double hidden = hidden_objective(measured, budget);
    measured.objective_error += hidden;
    const double error_before = std::exchange(fit_, std::move(measured)).error;
    const bool is_covered = fit_.error <= settings_.tolerance;
    const double allowed = settings_.objective.allowed(fit_.objective);
    if (fit_.meets(settings_) || budget.exhausted())
      return {.measured = &fit_, .is_milestone = true};

    if (is_covered && hidden < allowed / 2) {
      // The answer stands, and only its objective needs more draws.
      const double needed = std::pow(of_sample / (kAimOfStage * (allowed - hidden)), 2);
      test_end_ = test.points() * std::min(needed, kMostGrowthOfDraws);
      known_hidden_ = hidden;
    } else {
      begin_stage(error_before, std::max(fit_.error / settings_.tolerance,
                                         is_covered ? 2 * hidden / allowed : 0));
    }
    // A gap that outlasts a sample's solve is that sample's noise.
    const bool is_hopeless = draws_.is_objective_too_noisy(
        {.objective = fit_.objective,
         .error = fit_.error,
         .objective_error = std::max(of_sample, last_sample_ > 0 ? gain_ : 0)});
    return {.measured = &fit_,
            .dead_end = is_hopeless ? std::optional(Status::stalled) : std::nullopt,
            .is_milestone = true};
  }

  /// The steps have overshot, so shorter ones go on from the answer before.
  Outcome retreat() {
    const double draws = steps_.value().draws();
    caution_ *= kMostRise;
    steps_.emplace(problem_, fit_.point.psi, draws_before_, monitor_);
    stage_end_ = draws;
    needs_scales_ = true;
    known_hidden_.reset();
    test_.reset();
    return {};
  }

  /// `excess` is how many times too large the error is.
  void begin_stage(double error_before, double excess) {
    ColumnSteps& steps = steps_.value();
    test_.reset();
    known_hidden_.reset();
    steps.credit(steps.freedom() / (2 * fit_.error));
    const double draws = steps.draws();
    const double growth = draws / std::exchange(draws_before_, draws);
    const bool is_behind = fit_.error > kMostErrorOverNoise * steps.freedom() / (2 * draws) &&
                           fit_.error * std::pow(growth, kLeastOrder) > error_before;
    const bool has_gap = gain_ > std::max(steps.scale() * fit_.error,
                                          settings_.objective.allowed(fit_.objective) / 8);
    stage_end_ = draws * std::clamp(excess / kAimOfStage, kLeastGrowthOfDraws, kMostGrowthOfDraws);
    needs_scales_ = true;
    needs_sample_ = is_behind || has_gap;
  }

  /// Returns whether it did, which is of use only with a larger sample than the last.
  bool solve_for_sample(const Budget& budget) {
    const double count =
        std::min({stage_end_ / 2, most_held(), static_cast<double>(budget.samples_left()) / 2});
    if (count < kLeastGrowthOfDraws * last_sample_) return false;
    last_sample_ = count;
    const ColumnSteps& steps = steps_.value();
    const Vec psi =
        swept(with_source(draws_.at_least(static_cast<Index>(count))), steps.mean().clone(),
              {.tolerance = std::min(settings_.tolerance, steps.freedom() / count / 8),
               .objective = settings_.objective});
    steps_.emplace(problem_, psi, count, monitor_);
    return true;
  }

  /// The first piece's answer is too rough to be worth a sharp epsilon, or many digits.
  Vec cold_start() {
    constexpr double kSharpestStart = 1.0 / 8;
    constexpr double kStartTolerance = 1e-3;
    Problem first = with_source(group_of(problem_.source, 0));
    first.epsilon = std::max(first.epsilon, kSharpestStart * default_epsilon(problem_));
    return swept(first, {}, {.tolerance = kStartTolerance});
  }

  Vec swept(const Problem& sample, Vec start, SolverSettings settings) {
    constexpr Index kMostSampleSweeps = 200;
    settings.precision = settings_.precision;
    settings.may_estimate = true;
    settings.memory_budget = settings_.memory_budget;
    SinkhornIteration sweeps(sample, settings, std::move(start), monitor_,
                             {.counts_iterations = false});
    Driver(sweeps, settings.tolerance, monitor_, {.steps = kMostSampleSweeps}, settings.objective)
        .finish();
    return sweeps.best().exists() ? sweeps.take_best().point.psi : sweeps.iterate();
  }

  [[nodiscard]] double most_held() const {
    return std::min(kMostHeldPoints, kMostHeldValues / problem_.cost.dimension);
  }

  [[nodiscard]] Problem with_source(Cloud source) const {
    return {.cost = problem_.cost,
            .source = std::move(source),
            .support = group_of(problem_.support, 0),
            .epsilon = problem_.epsilon,
            .marginal = problem_.marginal};
  }

  /// How far the dual may still rise. All the misplaced mass may have to cross the clouds, unless a
  /// correction on a fresh sample shows otherwise. The sample's own noise only adds to that gain.
  double hidden_objective(const Fit& measured, const Budget& budget) {
    constexpr double kShareOfCheck = 0.125;
    constexpr double kRadiiAcrossClouds = 2;
    if (known_hidden_) return *known_hidden_;
    gain_ = 0;
    const Vec& target = problem_.support.weights;
    const double reach =
        kRadiiAcrossClouds * cost_across(problem_.cost, squared_radius_of(problem_)) +
        weighted_norm(target, centred(target, measured.point.psi));
    const double crossing = std::sqrt(2 * measured.error) * reach;
    const double count =
        std::min(most_held(), std::max(kFewestTested, kShareOfCheck * steps_.value().draws()));
    if (measured.error > settings_.tolerance ||
        static_cast<double>(budget.samples_left()) < count ||
        2 * crossing <= settings_.objective.allowed(measured.objective)) {
      return crossing;
    }
    const Problem sample = with_source(draws_.at_least(static_cast<Index>(count)));
    const PieceSteps::PiecePlan plan =
        passes_.plan_of(sample.source, measured.point.psi, problem_.support.log_weights);
    const double mismatch = 1 / count;
    gain_ = Corrector(sample, monitor_)
                .correct({plan.a.clone(), plan.psi.clone()}, passes_.settings_for(sample.source),
                         mismatch)
                .gain;
    return std::min(crossing, kGainOverFound * (gain_ + steps_.value().scale() * measured.error));
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  Monitor& monitor_;
  FreshDraws draws_;
  PieceSteps passes_;
  Vec start_;
  std::optional<ColumnSteps> steps_;
  std::optional<CoverageTest> test_;
  /// In the draws of each.
  double stage_end_ = 0;
  double test_end_ = 0;
  double draws_before_ = 1;
  /// What the steps are cut by, after stages that made things worse.
  double caution_ = 1;
  bool needs_scales_ = true;
  bool needs_sample_ = false;
  double last_sample_ = 0;
  /// Of the last stage's correction, if it had one.
  double gain_ = 0;
  /// While a test goes on for the objective's sake.
  std::optional<double> known_hidden_;
  Fit fit_;
};

}  // namespace

Fit solve_semi_discrete(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                        const SolveContext& solve) {
  SemiDiscreteIteration iteration(problem, draw, std::move(start), solve);
  return drive(iteration, solve);
}

}  // namespace sower
