#include "host/solvers/sgd/schedule.hpp"

#include "host/marginals/marginal.hpp"

#include <algorithm>
#include <bit>

namespace sower {
namespace {

using kernels::StepRule;

/// Beyond this eta / epsilon, c / n would hold the steps at their cap for too long.
constexpr double kStiffestForInverse = 100;
/// A block grows as far as keeps the step below this. More pairs a draw are cheaper, but a point
/// needs a few visits for each that its potential should travel.
constexpr double kStepThatSizesBlocks = 0.5;
/// The first blocks are larger than that, up to this over the step's scale: smaller ones spend
/// their time on drawing. A large scale means slow modes, which need the visits.
constexpr double kFirstBlockTimesScale = 1024;
/// A batch may be this share of the work so far: steps shrink as fast as batches grow, so a batch
/// moves a potential by about the same small part of its error throughout.
constexpr Index kWorkPerBatch = 64;
/// A launch cannot be stopped, and the solve is polled after a few, so these keep Ctrl-C within a
/// second. The CPU's rough rates are for one core.
constexpr double kLongestLaunchSeconds = 0.2;
constexpr Index kLaunchesBetweenPolls = 3;
/// With fewer, the reductions and the averaging would be a large part of the time.
constexpr Index kFewestBatchesBetweenReductions = 4;
/// The time of a batch however small, which on a GPU is a launch.
constexpr double kCpuBatchSeconds = 5e-7;
constexpr double kGpuBatchSeconds = 1e-5;
/// How many times longer a pair takes where its cost is looked up or called for: an estimate.
constexpr double kTablePenalty = 16;
/// This many coordinates double the time of a draw, which reads two points from memory.
constexpr double kCoordinatesPerDraw = 8;

/// The least c of g = c B / n. Coupled columns have slower modes than eta shows, and single pairs
/// lose more of each step to the logarithm than a block's means do.
constexpr double kCoupledScale = 12;
constexpr double kCrossedScale = 4;
constexpr double kSinglePairScale = 6;
/// The c of g = c B / sqrt(n). Crossed draws reach a given n in fewer steps, each B times as large.
constexpr double kCrossedRootScale = 0.15;
constexpr double kSinglePairRootScale = 0.5;

Index power_of_two_below(double value) {
  // Above any block, and safe to convert.
  constexpr double kLargest = 0x1p40;
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp(value, 1.0, kLargest))));
}

/// Noise that is smooth across the points falls with the draws and not with the pairs, so a block
/// gains only while it is a small part of each side.
Index largest_block_for(const Problem& problem, const Sgd& options,
                        const kernels::Capabilities& device) {
  if (options.block || options.step != Step::log) return options.block.value_or(1);
  constexpr Index kPointsPerDraw = 4;
  const Index groups = problem.source.group_count();
  const Index rows = problem.source.count / groups / kPointsPerDraw;
  const Index columns = problem.support.count / groups / kPointsPerDraw;
  const Index useful =
      std::max(std::min(rows, columns), std::min(std::max(rows, columns), device.smallest_block));
  const Index block = std::min({power_of_two_below(static_cast<double>(useful)),
                                device.largest_block, options.batch_size.value_or(useful)});
  // With most of a tile idle, single pairs are as quick.
  constexpr Index kIdleRatio = 4;
  return kIdleRatio * block < device.smallest_block ? 1 : block;
}

StepRule rule_of(const Problem& problem, Step step) {
  if (step == Step::inverse) return StepRule::additive_inverse;
  if (step == Step::sqrt) return StepRule::additive_sqrt;
  // Where ratios of nu are held, the problem is one of transport.
  return problem.marginal->holds_ratios() || problem.eta > kStiffestForInverse * problem.epsilon
             ? StepRule::log_sqrt
             : StepRule::log_inverse;
}

double scale_of(const Problem& problem, StepRule rule, std::optional<double> given, bool crossed) {
  switch (rule) {
    // The slowest mode relaxes at the rate epsilon / (2 eta). With this scale its error falls like
    // 1 / n. Crossed draws can afford twice that, at which the drift of the answer measures it.
    case StepRule::log_inverse: {
      const double usual = crossed ? kCrossedScale : kSinglePairScale;
      return given.value_or(std::max(problem.marginal->couples_columns() ? kCoupledScale : usual,
                                     (crossed ? 2 : 1) * problem.eta / problem.epsilon));
    }
    case StepRule::log_sqrt:
      return given.value_or(crossed ? kCrossedRootScale : kSinglePairRootScale);
    default: return given.value_or(problem.epsilon) / problem.epsilon;
  }
}

}  // namespace

SgdSchedule::SgdSchedule(const Problem& problem, const Sgd& options)
    : problem_(problem),
      options_(options),
      device_(problem.backend().capabilities()),
      points_(std::max(problem.source.count, problem.support.count)),
      largest_block_(largest_block_for(problem, options, device_)),
      rule_(rule_of(problem, options.step)),
      step_scale_(scale_of(problem, rule_, options.step_scale, crossed())) {}

/// For eta < epsilon, nu overshoots under any larger step than 2 eta / epsilon.
float SgdSchedule::largest_step() const {
  // Both sides step at once, so each goes half the way.
  constexpr double kLargest = 0.5;
  return static_cast<float>(crossed() ? std::min(kLargest, problem_.eta / problem_.epsilon)
                                      : kLargest);
}

/// Weights that grow like the work have a quarter less noise than the last half alone, and forget
/// the start like 1 / n^2. That is too slow where the start takes long to leave.
double SgdSchedule::forgetting_factor() const {
  constexpr double kFactor = 0.65;
  // A larger scale means slow modes.
  constexpr double kLargestScale = 10;
  return crossed() && rule_ == StepRule::log_inverse && step_scale_ <= kLargestScale ? kFactor : 0;
}

double SgdSchedule::steps_in_last_half(Index seen) const {
  const double pairs = static_cast<double>(seen) / static_cast<double>(points_);
  const double capped = largest_step() * pairs / 2 / static_cast<double>(block(seen / 2));
  return std::min(capped, step_scale_ * (rule_ == StepRule::log_inverse
                                             ? kernels::kLn2
                                             : 2 * (std::sqrt(pairs) - std::sqrt(pairs / 2))));
}

Index SgdSchedule::block(Index seen) const {
  if (options_.block || !crossed()) return largest_block_;
  const double visits = static_cast<double>(seen) / static_cast<double>(points_);
  const double pace = rule_ == StepRule::log_inverse ? visits : std::sqrt(visits);
  const double step = std::min<double>(kStepThatSizesBlocks, largest_step());
  const double first = rule_ == StepRule::log_inverse && step == kStepThatSizesBlocks
                           ? kFirstBlockTimesScale / step_scale_
                           : 1;
  const Index size = power_of_two_below(std::max(first, step * pace / step_scale_));
  return std::min(largest_block_, std::max(device_.smallest_block, size));
}

double SgdSchedule::samples_per_second(Index draws) const {
  const int dimension = problem_.cost.dimension;
  const double pair_seconds = problem_.cost.has_geometry()
                                  ? device_.pair_seconds(dimension)
                                  : kTablePenalty / device_.pairs_per_second;
  const double seconds = (1 + dimension / kCoordinatesPerDraw) / device_.samples_per_second +
                         static_cast<double>(draws - 1) * pair_seconds;
  // About one draw a point is in flight, so a small problem keeps only a part of a GPU busy.
  const Index to_fill = device_.draws_to_fill * kernels::divide_up(draws, device_.smallest_block);
  const double busy =
      device_.gpu ? std::min(1.0, static_cast<double>(points_) / static_cast<double>(to_fill)) : 1;
  return busy / seconds;
}

double SgdSchedule::least_batch_seconds() const {
  return device_.gpu ? kGpuBatchSeconds : kCpuBatchSeconds;
}

double SgdSchedule::seconds_for(const kernels::Batch& samples, Index batch) const {
  return static_cast<double>(samples.count) / samples_per_second(samples.block) +
         static_cast<double>(kernels::divide_up(samples.count, batch)) * least_batch_seconds();
}

Index SgdSchedule::longest_launch(Index seen) const {
  const Index draws = block(seen);
  return kernels::round_up(
      static_cast<Index>(std::max(1.0, kLongestLaunchSeconds * samples_per_second(draws))), draws);
}

Index SgdSchedule::usual_batch_size(Index seen) const {
  const Index draws = block(seen);
  // Additive steps that collide add up their stale increments, so collisions must be rare.
  constexpr Index kPointsPerAdditiveStep = 8;
  const Index fewest = std::min(problem_.source.count, problem_.support.count);
  const Index size = additive() ? std::max<Index>(1, fewest / kPointsPerAdditiveStep)
                                : std::max(points_, seen / draws / kWorkPerBatch);
  return std::min(kernels::round_up(size, draws), longest_launch(seen));
}

/// A reduction comes after at least as many samples as it reads, so it is O(1) a step.
Index SgdSchedule::batches_between_reductions(Index seen) const {
  // S must not grow too stale, however many points there are.
  constexpr Index kMostSamples = Index{1} << 22;
  const Index batch = batch_size(seen);
  // The sequential form keeps its own S up to date.
  const Index stale = batch == 1 ? seen / kWorkPerBatch : 0;
  return std::max(kFewestBatchesBetweenReductions,
                  std::min(std::max(points_, stale), kMostSamples) / batch);
}

Index SgdSchedule::most_batches(Index seen, Index batch) const {
  const double launches = kLaunchesBetweenPolls * kLongestLaunchSeconds / least_batch_seconds();
  return std::clamp<Index>(kLaunchesBetweenPolls * longest_launch(seen) / batch, 1,
                           static_cast<Index>(launches));
}

}  // namespace sower
