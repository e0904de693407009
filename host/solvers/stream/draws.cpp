#include "host/solvers/stream/draws.hpp"

#include "host/solvers/stream/piece_steps.hpp"

#include <algorithm>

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

/// Tests a candidate on batches that it has not seen.
class HeldOutTest {
 public:
  HeldOutTest(const Problem& problem, Vec psi)
      : problem_(problem),
        psi_(std::move(psi)),
        target_(problem, psi_),
        marginals_(filled(problem.backend(), psi_.size(), 0)) {}

  [[nodiscard]] Index batches() const { return batches_; }
  [[nodiscard]] double points() const { return points_; }

  void add(const PieceSteps& steps, const Cloud& batch) {
    const PieceSteps::PiecePlan plan = steps.plan_of(batch, psi_, target_.log_weights);
    const auto size = static_cast<double>(batch.count);
    marginals_ = combine({{1, marginals_}, {size, exponential(plan.log_marginal)}});
    scatter_ += size * size * divergence(plan.log_marginal, target_.log_weights);
    row_sum_ += size * weighted_sum(batch.weights, plan.a);
    points_ += size;
    ++batches_;
  }

  /// The certificate of the batches' mean marginal, with room for its own sampling error.
  [[nodiscard]] Fit result() const {
    const Vec marginal = combine({{1 / points_, marginals_}});
    const double gain = std::max(1.0, problem_.epsilon / problem_.eta);
    const double residual = divergence(logarithm(marginal), target_.log_weights);
    return {.point = {{}, psi_.clone()},
            .objective = row_sum_ / points_ + target_.value(),
            .error = gain * gain * (residual + scatter_ / (points_ * points_)),
            .gradient_norm = norm(combine({{1, marginal}, {-1, target_.weights}}))};
  }

 private:
  const Problem& problem_;
  Vec psi_;
  Target target_;
  Vec marginals_;
  double scatter_ = 0;
  double row_sum_ = 0;
  double points_ = 0;
  Index batches_ = 0;
};

/// Each stage tests the mean iterate of the stage before.
class DrawIteration final : public Iteration {
 public:
  DrawIteration(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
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
    test_.emplace(problem_, mean_.clone());
    return {.awaits_measurement = true};
  }

  Outcome step(const Budget& budget) override {
    const Cloud batch = draw_(batch_size(budget));
    steps_.count_points(batch);
    monitor_.count_iterations(1);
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
    test_.emplace(problem_, mean_.clone());
    return {.measured = &fit_,
            .finality = stage_is_over ? Finality::final : Finality::provisional,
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
  [[nodiscard]] Index batch_size(const Budget& budget) const {
    return std::clamp(std::min(monitor_.samples() / kDrawsPerBatchSize, budget.samples_left()),
                      kSmallestBatch,
                      problem_.backend().capabilities().gpu ? kLargestGpuBatch : kLargestCpuBatch);
  }

  const Problem& problem_;
  const std::function<Cloud(Index)>& draw_;
  Monitor& monitor_;
  PieceSteps steps_;
  Vec psi_;
  /// Of this stage's iterates.
  Vec mean_;
  std::optional<HeldOutTest> test_;
  Fit fit_;
};

}  // namespace

Fit solve_from_draws(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                     const SolveContext& solve) {
  DrawIteration iteration(problem, draw, std::move(start), solve);
  return drive(iteration, solve);
}

}  // namespace sower
