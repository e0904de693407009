#include "host/solvers/sgd/stages.hpp"

#include "host/problem/extent.hpp"
#include "host/solvers/sgd/measurement.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A stage ends when the pairs have grown by this factor. Two stages are the last half of the run.
constexpr double kStageGrowth = 1.4142;
/// A stage that can end the solve is cut or stretched, within these, to where it should.
constexpr double kLeastStageGrowth = 1.15;
constexpr double kMostStageGrowth = 1.7;
/// It aims this far below the tolerance, since missing it costs another stage.
constexpr double kAimBelowTolerance = 0.9;
/// A measurement that is not needed waits for this many times its own cost in steps.
constexpr double kStepsPerMeasurement = 12;

}  // namespace

Stages::Stages(const Problem& problem, const Sgd& options, const SgdSchedule& schedule,
               double tolerance, const Monitor& monitor)
    : problem_(problem),
      options_(options),
      schedule_(schedule),
      tolerance_(tolerance),
      monitor_(monitor),
      device_(problem.backend().capabilities()) {}

void Stages::begin(double start_error, Index skipped) {
  // With less than these, for each point and in all, a check would see only the start's noise.
  constexpr Index kFewestVisits = 4;
  constexpr Index kFewestPairsPerPoint = 32;
  constexpr Index kFewestPairs = 1024;
  const Index for_each_point = std::max(kFewestPairsPerPoint, kFewestVisits * schedule_.block(0));
  stage_end_ = std::max(for_each_point * schedule_.points(), kFewestPairs);
  error_ = start_error;
  skipped_ = skipped;
}

/// Only a caller who set no limit of any kind gets the default.
Limits Stages::limits(const Stop& stop) const {
  if (stop.max_samples || stop.max_seconds || stop.max_iterations)
    return {stop.max_iterations.value_or(kNoLimit), stop.max_samples.value_or(kNoLimit)};
  // Far more than a problem that suits sampling needs. They only end a solve that does not.
  constexpr Index kFewestSamples = Index{1} << 24;
  constexpr Index kSamplesPerPoint = Index{1} << 18;
  // A crossed draw costs more and does more, so there are fewer.
  constexpr Index kMostSaving = 32;
  const Index saving = std::min(schedule_.block(kNoLimit), kMostSaving);
  return {.samples = std::max(kFewestSamples, schedule_.points() * kSamplesPerPoint / saving)};
}

/// Whether the caller's batch is too long for one launch.
bool Stages::batches_are_cut() const {
  return schedule_.batch_size(seen()) > schedule_.longest_launch(seen());
}

BatchGroup Stages::next_group(const Budget& budget) const {
  const Index block = schedule_.block(seen());
  const Index batch = schedule_.batch_size(seen());
  const Index first = skipped_ + samples_;
  if (batches_are_cut()) {
    // It counts as one, and runs as batches of the usual size.
    const Index rest_of_batch = batch - samples_ % batch;
    const Index part = schedule_.usual_batch_size(seen());
    const Index samples =
        std::min({budget.samples_left(), rest_of_batch, schedule_.longest_launch(seen()),
                  part * schedule_.most_batches(seen(), part)});
    const bool completes = samples == rest_of_batch || samples == budget.samples_left();
    return {{first, samples, block, seen()}, part, completes ? 1 : 0};
  }
  const std::optional<Index>& every = options_.report_every;
  const Index batches = std::min({every ? *every - monitor_.iterations() % *every
                                        : schedule_.batches_between_reductions(seen()),
                                  schedule_.most_batches(seen(), batch), budget.iterations_left()});
  Index samples = std::min(budget.samples_left(), batches * batch);
  if (!options_.batch_size && !every)
    samples = std::min(samples, block * kernels::divide_up(stage_end_ - pairs_, block * block));
  return {{first, samples, block, seen()}, batch, kernels::divide_up(samples, batch)};
}

void Stages::count(Index samples, Index pairs) {
  samples_ += samples;
  pairs_ += pairs;
}

bool Stages::is_at_requested_report() const {
  const std::optional<Index>& every = options_.report_every;
  return every && monitor_.iterations() % *every == 0 && !batches_are_cut();
}

bool Stages::report_is_due() const {
  if (!monitor_.has_listener()) return false;
  if (options_.report_every) return is_at_requested_report();
  // Enough for a smooth curve on a log scale.
  constexpr Index kReportsPerDoubling = 16;
  const Index last = std::max(reported_pairs_, checked_pairs_);
  return pairs_ - last >= last / kReportsPerDoubling && measurement_is_cheap(last);
}

/// A caller who says when to report hears of nothing in between, unless a batch is too long.
bool Stages::stage_is_over(const Budget& budget) const {
  if (budget.exhausted()) return true;
  return pairs_ >= stage_end_ &&
         (!options_.report_every || is_at_requested_report() || batches_are_cut());
}

bool Stages::check_is_due(const Budget& budget) const {
  // The forecast is this rough, so a check may already find the tolerance met.
  constexpr double kForecastError = 1.2;
  const auto pairs = static_cast<double>(pairs_);
  return budget.exhausted() || options_.report_every || checked_pairs_ == 0 ||
         pairs_needed() < kForecastError * pairs || pairs > kMostStageGrowth * checked_pairs_ ||
         measurement_is_cheap(checked_pairs_);
}

bool Stages::may_end_soon(const Budget& budget) const {
  // From one check to the next, an estimate seldom falls by more.
  constexpr double kLargestFall = 8;
  return error_ < kLargestFall * tolerance_ || budget.exhausted();
}

void Stages::note_check(double error) {
  error_ = error;
  checked_pairs_ = pairs_;
}

void Stages::begin_next_stage() {
  const auto pairs = static_cast<double>(pairs_);
  const double needed = pairs_needed() / pairs;
  const bool aims = schedule_.crossed() && needed < kMostStageGrowth;
  stage_end_ =
      static_cast<Index>(pairs * (aims ? std::max(needed, kLeastStageGrowth) : kStageGrowth));
}

/// The forecast of the steps' pairs at the tolerance, if the error falls like 1 / pairs.
double Stages::pairs_needed() const {
  return static_cast<double>(skipped_ + checked_pairs_) * error_ /
             (kAimBelowTolerance * tolerance_) -
         static_cast<double>(skipped_);
}

/// The steps since that count of pairs, in pairs of a sweep that take as long.
double Stages::effort_since(Index pairs) const {
  const double draw = device_.pairs_per_second / device_.samples_per_second;
  const auto block = static_cast<double>(schedule_.block(seen()));
  return static_cast<double>(pairs_ - pairs) * (draw + block - 1) / block;
}

bool Stages::measurement_is_cheap(Index last_pairs) const {
  // Its work on vectors, for each point, in pairs at d = 3.
  constexpr Index kPairsPerPoint = 200;
  const Index cost = pairs_to_probe(problem_, seen()) + kPairsPerPoint * problem_.points();
  return effort_since(last_pairs) >= kStepsPerMeasurement * static_cast<double>(cost);
}

Index Stages::spare_pairs(bool in_a_hurry) const {
  // Too short for anyone to notice.
  constexpr double kSeconds = 0.04;
  // Unless the solve has been told to stop, a repeat may also take this part of the work so far.
  constexpr Index kStepsPerRepeat = 4;
  const auto unnoticed =
      static_cast<Index>(kSeconds / device_.pair_seconds(problem_.cost.dimension));
  return std::max(unnoticed, in_a_hurry ? 0 : pairs_ / kStepsPerRepeat);
}

Index Stages::affordable_sweeps() const {
  // Of the time spent sampling, so that sgd stays the larger part.
  constexpr double kShare = 0.5;
  // A few milliseconds, which any solve can afford.
  constexpr double kFreePairs = 1 << 22;
  return static_cast<Index>(kShare * (effort_since(0) + kFreePairs) /
                            static_cast<double>(2 * pairs_per_pass(problem_)));
}

bool Stages::sweeps_are_quicker() const {
  // What sweeps need from a good start.
  constexpr double kPasses = 4;
  // Before this, the estimates of the error are too cautious to forecast from.
  constexpr double kPassesBeforeForecast = 0.5;
  const auto pass = static_cast<double>(problem_.pairs());
  const auto pairs = static_cast<double>(pairs_);
  return pairs > kPasses * pass ||
         (pairs > kPassesBeforeForecast * pass && !has_unchecked_steps() &&
          pairs_needed() - pairs > kPasses * pass);
}

void Stages::persist(Archive& archive) {
  archive.number("sgd.error", error_);
  archive.number("sgd.samples", samples_);
  // A file without the record is of single pairs.
  pairs_ = std::max(pairs_, samples_);
  archive.number("sgd.pairs", pairs_);
  archive.number("sgd.checked_pairs", checked_pairs_);
  archive.number("sgd.skipped", skipped_);
  archive.number("sgd.stage_end", stage_end_);
}

}  // namespace sower
