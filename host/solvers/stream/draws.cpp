#include "host/solvers/stream/draws.hpp"

#include "host/solvers/stream/held_out_test.hpp"
#include "host/solvers/stream/piece_steps.hpp"

#include <algorithm>
#include <set>

namespace sower {
namespace {

constexpr Index kDefaultMostDraws = Index{1} << 30;
/// A stage doubles the draws, in enough batches for their scatter to be known.
constexpr Index kFewestBatchesInStage = 8;
/// A batch is this small a part of the draws so far, so that the steps stay many.
constexpr Index kDrawsPerBatchSize = 32;
/// Smaller batches spend their time outside the passes, and larger ones only take more memory.
constexpr Index kSmallestBatch = 256;
constexpr Index kLargestCpuBatch = Index{1} << 16;
constexpr Index kLargestGpuBatch = Index{1} << 20;

/// An objective whose noise needs more draws than this is given up.
constexpr double kMostDrawsForObjective = 1 << 27;

/// Notices a sampler that gives the same batch again, as one that sets its seed in each call does.
class RepeatWatch {
 public:
  bool is_repeat(const Cloud& batch) {
    // With fewer distinct numbers, fresh draws could agree by chance.
    constexpr Index kPointsWatched = 64;
    constexpr std::size_t kFewestDistinct = 16;
    std::vector<double> head =
        slice(batch.points, 0, std::min(batch.count, kPointsWatched) * batch.dimension).to_host();
    std::swap(head, head_);
    if (head != head_) return false;
    std::set<std::vector<double>> distinct;
    for (auto point = head.begin(); point != head.end(); point += batch.dimension)
      distinct.emplace(point, point + batch.dimension);
    return distinct.size() >= kFewestDistinct;
  }

 private:
  std::vector<double> head_;
};

/// Each stage tests the mean iterate of the stage before.
class DrawIteration final : public Iteration {
 public:
  DrawIteration(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
        settings_(solve.settings),
        warn_(solve.warn),
        draw_(draw),
        monitor_(solve.monitor),
        steps_(problem, solve.settings, precision_.arithmetic(), solve.monitor),
        psi_(std::move(start)) {}

  [[nodiscard]] Limits limits(const Stop& stop) const override {
    return {stop.max_iterations.value_or(kNoLimit), stop.max_samples.value_or(kDefaultMostDraws)};
  }

  Outcome begin() override {
    psi_ = steps_.first_iterate(psi_);
    steps_.count_points(problem_.source);
    mean_ = psi_.clone();
    test_.emplace(problem_, mean_, settings_.tolerance);
    return {.awaits_measurement = true};
  }

  Outcome step(const Budget& budget) override {
    const Cloud batch = draw_(batch_size(budget));
    steps_.count_points(batch);
    monitor_.count_iterations(1);
    if (repeats_.is_repeat(batch)) {
      warn_(
          Message(FieldName("source.draw", "the sampler"),
                  " returned the same points twice, so the answer cannot be tested on fresh ones; "
                  "seed its generator once, outside it, or give fixed points as chunks"));
      test_.reset();
      fit_ = {};
      return {.dead_end = Status::stalled};
    }
    test_->add(steps_, batch);
    const auto size = static_cast<double>(batch.count);
    const auto drawn = static_cast<double>(monitor_.samples());
    psi_ = steps_.step(batch, psi_, size / drawn);
    const double share = size / test_->points();
    mean_ = combine({{1 - share, mean_}, {share, psi_}});

    const bool stage_is_over =
        test_->batches() >= kFewestBatchesInStage && 2 * test_->points() >= drawn;
    if (!stage_is_over && (fit_.exists() || !budget.exhausted())) return {};
    fit_ = test_->result();
    test_.emplace(problem_, mean_, settings_.tolerance);
    return {.measured = &fit_,
            .finality = stage_is_over ? Finality::final : Finality::provisional,
            .dead_end = is_objective_too_noisy() ? std::optional(Status::stalled) : std::nullopt,
            .is_milestone = true};
  }

  Fit conclude(Status status) override {
    if (psi_.empty()) psi_ = filled(problem_.backend(), problem_.support.count, 0);
    if (!fit_.exists()) {
      fit_ =
          test_ && test_->batches() > 0 ? test_->result() : steps_.unmeasured_fit(std::move(psi_));
    }
    fit_.status = status;
    return std::move(fit_);
  }

  void save(Archive& archive) override { archive.on_support("psi", mean_); }
  /// Between stages, where the mean is of a whole one.
  [[nodiscard]] bool can_save() const override { return fit_.exists() && test_->batches() == 0; }

 private:
  /// Its error falls like the root of the draws, and under heavy tails not at all.
  [[nodiscard]] bool is_objective_too_noisy() const {
    const double excess = fit_.objective_as_error(settings_) / settings_.tolerance;
    return fit_.error <= settings_.tolerance && !monitor_.stop().max_samples &&
           static_cast<double>(monitor_.samples()) * excess * excess > kMostDrawsForObjective;
  }

  [[nodiscard]] Index batch_size(const Budget& budget) const {
    return std::clamp(std::min(monitor_.samples() / kDrawsPerBatchSize, budget.samples_left()),
                      kSmallestBatch,
                      problem_.backend().capabilities().gpu ? kLargestGpuBatch : kLargestCpuBatch);
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  const Warn& warn_;
  const std::function<Cloud(Index)>& draw_;
  Monitor& monitor_;
  PieceSteps steps_;
  Vec psi_;
  /// Of this stage's iterates.
  Vec mean_;
  std::optional<HeldOutTest> test_;
  RepeatWatch repeats_;
  Fit fit_;
};

}  // namespace

Fit solve_from_draws(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                     const SolveContext& solve) {
  DrawIteration iteration(problem, draw, std::move(start), solve);
  return drive(iteration, solve);
}

}  // namespace sower
