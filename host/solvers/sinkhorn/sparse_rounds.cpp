#include "host/solvers/sinkhorn/sparse_rounds.hpp"

#include "host/marginals/dual.hpp"
#include "host/marginals/marginal.hpp"
#include "host/softmin/skipping.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"

#include <sower/errors.hpp>

#include <algorithm>

namespace sower {
namespace {

/// With fewer on a side, dense sweeps and dense Newton steps take only moments.
constexpr Index kFewestPointsToScreen = 128;
/// However sharp the plan. They cost little, and leave the potentials room to move.
constexpr double kLeastPairsPerPoint = 12;
/// In epsilons: how far potentials may move before the dropped pairs could matter.
constexpr double kRoomToMove = 1.5;
/// Where a screen is dear, pairs that take this share of its time buy more room, up to this much.
constexpr double kShareOfScreenForRoom = 0.4;
constexpr double kMostExtraRoom = 6;
/// Storing the costs takes about as long as these screens, and makes the later ones this much
/// quicker.
constexpr int kScreensBeforeStoring = 3;
constexpr double kLeastGainOfStoring = 3;
/// The bound takes every dropped pair for as large as the screen allows, and so is far above the
/// true loss. It may be this many times the slack, which is a tenth of the tolerance's root.
constexpr double kSlacksForDropped = 10;
/// The first screen is at a guess, so it only has to find most of the pairs.
constexpr double kLeastSeedRank = 16;
constexpr double kMostSeedRank = 64;
constexpr double kSeedResidual = 1e-4;
/// A screen has room for this many times the pairs that are expected.
constexpr double kRoomInScreen = 6;
/// The count that is expected may be short by the rest.
constexpr double kFullShareOfBudget = 0.75;
/// Beyond these, a screen is by rank, as the first was.
constexpr double kMostGrowthOfPairs = 1.5;
constexpr double kMostStagePairsPerPoint = 100;
constexpr int kMostScreenedRounds = 40;
/// Where no proof is in reach. More would gain less than the dense sweep that must follow.
constexpr int kRoundsToWarm = 3;
/// In depths of the screen.
constexpr double kLeastTravel = 2;
/// A screen cannot see across a gap that is many depths wide, and the coarse correction can.
constexpr double kTravelOfWideGap = 16;
constexpr int kMostFarRounds = 12;

/// The cost model, in pairs of a dense pass in floats. Measured on a CPU.
constexpr double kWorkToKeep = 250;
constexpr double kWorkToKeepCoordinate = 1.5;
constexpr double kWorkOfKeptSweep = 20;
constexpr double kWorkOfSampledPair = 60;
constexpr double kPassesInScreen = 0.6;
constexpr double kUsualRounds = 2.5;
/// A proof needs about this many times the pairs that matter.
constexpr double kPairsForProof = 3;
constexpr double kLaunchesInRound = 100;
/// Sweeps go on for this many times as long as a look takes, before there is one.
constexpr double kSweepsPerLook = 4;

/// In cost: how far below a row's sum its pairs may still matter.
double depth_for(const PassSettings& settings) {
  return settings.epsilon * (kRoomToMove - std::log(kSlacksForDropped * settings.slack));
}

struct SweepCounts {
  double dense;
  double kept;
};

/// Rough. Among the kept pairs, Newton's method caps them.
SweepCounts usual_sweeps(const Problem& problem, const SparseRounds::Aim& aim) {
  const double digits = std::max(2.0, -std::log10(aim.residual));
  if (!is_stiff(problem, problem.epsilon)) {
    const double stiffness = problem.marginal->stiffness(problem);
    const double sweeps = digits * std::sqrt(std::max(1.0, stiffness / (2 * problem.epsilon)));
    return {sweeps, 2 * sweeps};
  }
  constexpr double kPerDigit = 5;
  constexpr double kThroughStages = 300;
  const double sweeps = aim.needs_proof ? kPerDigit * digits : kThroughStages;
  // A solve that has been slow is expected to take as long again, and more.
  return {std::max(sweeps, 4 * static_cast<double>(aim.sweeps_so_far)),
          std::min(2 * sweeps, kThroughStages)};
}

bool all_finite(const Vec& values) {
  return std::isfinite(largest(larger(values, combine({{-1, values}}))));
}

}  // namespace

bool SparseRounds::applies_to(const Problem& problem) {
  return problem.cost.has_geometry() && !problem.marginal->couples_columns() &&
         !problem.ranks.several() &&
         std::min(problem.source.count, problem.support.count) >= kFewestPointsToScreen;
}

Vec SparseRounds::potential_of(const kernels::Iterate& psi, double epsilon) const {
  Vec values(problem_.backend(), problem_.support.count);
  const Response response = problem_.marginal->respond(problem_, psi, epsilon, values.data());
  return with_weights(response.nu.log_weights(), values, epsilon);
}

double SparseRounds::most_pairs() const {
  return std::min({memory_.room_to_keep() / KeptPairs::kBytesPerPair,
                   static_cast<double>(problem_.pairs()),
                   static_cast<double>(std::numeric_limits<Id>::max())});
}

bool SparseRounds::would_pay(const kernels::Iterate& psi, const Aim& aim, double sweep_seconds) {
  const kernels::Capabilities device = problem_.backend().capabilities();
  const double look = kWorkOfSampledPair * static_cast<double>(CostSample::pairs_for(problem_)) /
                          device.pairs_per_second +
                      kLaunchesInRound * device.launch_seconds;
  seconds_since_look_ += sweep_seconds;
  // Each stage of a falling epsilon is worth a look, and its sweeps are sure to be many.
  const double epsilon = aim.settings.epsilon;
  const bool is_new_stage = std::exchange(epsilon_, epsilon) > epsilon;
  if (!is_new_stage && seconds_since_look_ < patience_ * kSweepsPerLook * look) return false;
  if (!is_new_stage) patience_ = 2 * std::max(patience_, sweep_seconds / (kSweepsPerLook * look));
  seconds_since_look_ = 0;
  return look_at(psi, aim, sweep_seconds);
}

bool SparseRounds::look_at(const kernels::Iterate& psi, const Aim& aim, double sweep_seconds) {
  const kernels::Capabilities device = problem_.backend().capabilities();
  const int dimension = memory_.costs ? 0 : problem_.cost.dimension;
  const double unit = 1 / device.pairs_per_second;
  const double launches = kLaunchesInRound * device.launch_seconds;
  const double epsilon = aim.settings.epsilon;
  const auto pairs = static_cast<double>(problem_.pairs());
  const double screen =
      std::min(kPassesInScreen * pairs * device.pair_seconds(dimension), sweep_seconds) + launches;
  const SweepCounts sweeps = usual_sweeps(problem_, aim);
  const double per_pair = unit * (kUsualRounds * (kWorkToKeep + kWorkToKeepCoordinate * dimension) +
                                  sweeps.kept * kWorkOfKeptSweep);
  pairs_for_room_ = kShareOfScreenForRoom * kUsualRounds * screen / per_pair;
  affordable_pairs_ = std::min(most_pairs() / kPairsForProof,
                               (sweeps.dense * sweep_seconds - kUsualRounds * screen) / per_pair);
  const double least = kLeastPairsPerPoint * static_cast<double>(problem_.points());
  if (affordable_pairs_ < least) return false;
  if (!sample_) sample_.emplace(memory_.costs ? memory_.costs->problem() : problem_);
  expected_pairs_ = std::max(
      least, pairs * sample_->share_near_best(potential_of(psi, epsilon), depth_for(aim.settings)));
  return expected_pairs_ <= affordable_pairs_;
}

Screening SparseRounds::screening(const Aim& aim, double pairs) const {
  const Problem& costs = memory_.costs ? memory_.costs->problem() : problem_;
  return {costs,
          monitor_,
          aim.settings.epsilon,
          depth_,
          static_cast<Index>(std::min(most_pairs(), kRoomInScreen * pairs)),
          can_skip(costs, aim.settings, {Onto::source, costs.source, costs.support})};
}

bool SparseRounds::keep(const Aim& aim, Levels levels, double expected, double reach) {
  std::optional<KeptPairs::Earlier> earlier;
  Screening how = screening(aim, expected);
  if (memory_.kept && reach > 0 && 2 * static_cast<double>(memory_.kept->count()) < most_pairs()) {
    how.capacity = std::min(how.capacity, static_cast<Index>(most_pairs()) - memory_.kept->count());
    earlier = std::move(*memory_.kept).retained_within(reach);
  }
  memory_.kept.reset();
  problem_.backend().free_kept_blocks();
  if (!all_finite(levels.source) || !all_finite(levels.support)) return false;
  try {
    memory_.kept = KeptPairs::screen(how, std::move(levels), std::move(earlier));
  } catch (const OutOfMemory&) {
    memory_.budget = 0;
  }
  problem_.backend().free_kept_blocks();
  return memory_.kept.has_value();
}

/// Nothing is known of the softmins yet, so each row and each column keeps its best few.
bool SparseRounds::seed(const Vec& psi, const Aim& aim) {
  const double epsilon = aim.settings.epsilon;
  const auto points = static_cast<double>(problem_.points());
  const double rank = std::clamp(expected_pairs_ / points, kLeastSeedRank, kMostSeedRank);
  depth_ = depth_for(aim.settings);
  const Screening how = screening(aim, 0);
  const Pairs pairs{Onto::source, how.problem.source, how.problem.support};
  const Vec potential = potential_of(Iterate::of(psi.data()), epsilon);
  Levels levels;
  levels.source = rank_levels(how, pairs, potential, static_cast<Index>(rank));
  levels.support = larger(
      potential, rank_levels(how, pairs.reversed(), levels.source, static_cast<Index>(rank)));
  return keep(aim, std::move(levels), rank * points, kInfinity);
}

SparseRounds::Swept SparseRounds::sweep_kept(const Vec& psi, double epsilon) const {
  const KeptPairs& kept = memory_.kept.value();
  Swept swept;
  swept.of_support = potential_of(Iterate::of(psi.data()), epsilon);
  swept.a = kept.softmin(Onto::source, swept.of_support, epsilon);
  swept.of_source = row_potential(problem_, problem_.source, swept.a, epsilon);
  swept.psi = kept.softmin(Onto::support, swept.of_source, epsilon);
  return swept;
}

void SparseRounds::store_if_dear(const Aim& aim) {
  const kernels::Capabilities device = problem_.backend().capabilities();
  if (kPassesInScreen * device.pair_seconds(problem_.cost.dimension) >=
          kLeastGainOfStoring * StoredCosts::seconds_to_read(device) &&
      StoredCosts::bytes_for(problem_) +
              KeptPairs::kBytesPerPair * static_cast<double>(memory_.kept.value().count()) <=
          memory_.budget / 2) {
    memory_.store_costs({problem_, aim.settings, monitor_});
  }
}

/// With these levels, both bounds of KeptPairs::dropped() come to exp(-depth / epsilon).
bool SparseRounds::screen_again(const Vec& psi, const Aim& aim) {
  const double epsilon = aim.settings.epsilon;
  const Swept swept = sweep_kept(psi, epsilon);
  if (++screens_ == kScreensBeforeStoring) store_if_dear(aim);
  const auto level = [epsilon](const Vec& softmin, const Vec& potential) {
    const double log_count = std::log(static_cast<double>(potential.size()));
    return larger(softmin, combine({{1, potential}}, epsilon * log_count));
  };
  Levels levels{level(swept.a, swept.of_source), level(swept.psi, swept.of_support)};
  std::vector<double> excesses = sample_.value().excesses(levels);
  const double pairs_per_sample =
      static_cast<double>(problem_.pairs()) / static_cast<double>(excesses.size());
  const auto depth_with = [&](double pairs) {
    const auto nth = excesses.begin() + std::min(static_cast<Index>(pairs / pairs_per_sample),
                                                 std::ssize(excesses) - 1);
    std::ranges::nth_element(excesses, nth);
    return *nth;
  };
  const auto expected_at = [&](double depth) {
    return pairs_per_sample * static_cast<double>(std::ranges::count_if(
                                  excesses, [depth](double by) { return by <= depth; }));
  };
  // Having come this far, the rounds are worth more than they were at the start.
  const double affordable =
      std::min(kFullShareOfBudget * most_pairs(), 2 * kPairsForProof * affordable_pairs_);
  const double for_proof = depth_for(aim.settings);
  // Potentials that went too far would let whole clusters through. Their best pairs are enough to
  // bring them back.
  if (went_far_ && expected_at(0) > kMostGrowthOfPairs * expected_pairs_) return seed(psi, aim);
  is_deep_enough_ = aim.needs_proof && expected_at(for_proof) <= affordable;
  // The levels lie above the sums by epsilon times the log of the count, which only a proof needs.
  const double spared =
      is_deep_enough_ ? 0 : epsilon * std::log(static_cast<double>(problem_.support.count));
  double lift = std::max(for_proof - spared,
                         depth_with(kLeastPairsPerPoint * static_cast<double>(problem_.points())));
  if (is_deep_enough_) {
    const double roomy = depth_with(std::min(expected_at(for_proof) + pairs_for_room_, affordable));
    lift = std::max(lift, std::min(roomy, for_proof + kMostExtraRoom * epsilon));
  }
  const double expected = expected_at(lift);
  // A stage is only a start, and where it is still blurred its best pairs are enough.
  if (!aim.needs_proof &&
      expected > kMostStagePairsPerPoint * static_cast<double>(problem_.points()))
    return seed(psi, aim);
  if (expected > affordable + pairs_per_sample) return false;
  depth_ = std::max(lift, for_proof);
  levels.source = combine({{1, levels.source}}, lift);
  // The pairs that bridge a gap may carry little, and without them the potentials run off again.
  return keep(aim, std::move(levels), std::max(expected, expected_pairs_),
              has_gaps_ ? kLeastTravel * depth_ : 0);
}

double SparseRounds::dropped_at(const Vec& psi, double epsilon) const {
  const KeptPairs& kept = memory_.kept.value();
  const Swept swept = sweep_kept(psi, epsilon);
  return kept.dropped(Onto::source, swept.of_support, swept.a, epsilon) +
         kept.dropped(Onto::support, swept.of_source, swept.psi, epsilon);
}

/// A trust radius. Mass that is still on its way across a gap leaves the residual as it was, and
/// potentials that went past the other side raise it.
void SparseRounds::adapt_travel(const KeptSolver::Solved& solved) {
  const bool overshot = solved.first_residual > 2 * first_residual_;
  travel_ = went_far_ && solved.went_far && !overshot ? 2 * travel_ : std::max(1.0, travel_ / 4);
  first_residual_ = solved.first_residual;
  went_far_ = solved.went_far;
  has_gaps_ |= went_far_;
}

SparseRounds::Verdict SparseRounds::run(Vec& psi, const Aim& aim) {
  const double epsilon = aim.settings.epsilon;
  const bool is_first = !memory_.kept;
  const bool is_new_stage = std::exchange(epsilon_, epsilon) != epsilon;
  if (is_first || is_new_stage) rounds_ = far_rounds_ = 0;
  // A smaller epsilon needs fewer pairs, which are then quicker to solve on.
  const bool has_spare = !is_first && is_new_stage &&
                         static_cast<double>(memory_.kept->count()) >
                             3 * kLeastPairsPerPoint * static_cast<double>(problem_.points());
  const bool has_pairs =
      is_first ? seed(psi, aim) : (is_covered_ && !has_spare) || screen_again(psi, aim);
  if (!has_pairs || rounds_ == kMostScreenedRounds) return Verdict::abandoned;
  ++rounds_;
  const double allowed = 2 * kSlacksForDropped * aim.settings.slack;
  KeptSolver::Goal goal{epsilon, is_first ? std::max(aim.residual, kSeedResidual) : aim.residual,
                        kLeastTravel * travel_ * depth_, true};
  KeptSolver::Solved solved = solver_.solve(std::move(psi), goal);
  adapt_travel(solved);
  double dropped = dropped_at(solved.psi, epsilon);
  if (dropped <= allowed && (solved.is_rough || is_first)) {
    goal = {epsilon, aim.residual, goal.travel, false};
    solved = solver_.solve(std::move(solved.psi), goal);
    dropped = dropped_at(solved.psi, epsilon);
  }
  psi = std::move(solved.psi);
  is_covered_ = dropped <= allowed;
  const double before = std::exchange(dropped_, dropped);
  if (solved.went_far) {
    const bool is_wide = travel_ >= kTravelOfWideGap || ++far_rounds_ > kMostFarRounds;
    return is_wide ? Verdict::abandoned : Verdict::uncovered;
  }
  if (is_covered_) return Verdict::covered;
  // The bound then says only how far single points have moved, in epsilons.
  const bool has_settled =
      dropped <= std::log(static_cast<double>(problem_.pairs())) + kLeastTravel * depth_ / epsilon;
  if (!aim.needs_proof) return has_settled ? Verdict::covered : Verdict::uncovered;
  const int enough = is_stiff(problem_, epsilon) ? kRoundsToWarm : kRoundsToWarm - 1;
  // A screen that found nothing new would be followed by the same one.
  const bool is_idle = !is_first && solved.first_residual <= aim.residual && dropped >= before / 2;
  return is_idle || (!is_deep_enough_ && has_settled && rounds_ >= enough) ? Verdict::warmed
                                                                           : Verdict::uncovered;
}

}  // namespace sower
