#include "host/solvers/stream/draws.hpp"

#include "host/solvers/stream/fresh_draws.hpp"
#include "host/solvers/stream/held_out_test.hpp"
#include "host/solvers/stream/piece_steps.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A stage doubles the draws, in enough batches for their scatter to be known.
constexpr Index kFewestBatchesInStage = 8;
/// A batch is this small a part of the draws so far, so that the steps stay many.
constexpr Index kDrawsPerBatchSize = 32;

/// Each stage tests the mean iterate of the stage before.
class DrawIteration final : public Iteration {
 public:
  DrawIteration(const Problem& problem, const std::function<Cloud(Index)>& draw, Vec start,
                const SolveContext& solve)
      : Iteration({problem, solve.settings.precision}),
        problem_(problem),
        settings_(solve.settings),
        draws_(problem, draw, solve),
        monitor_(solve.monitor),
        steps_(problem, solve.settings, precision_.arithmetic(), solve.monitor),
        psi_(std::move(start)) {}

  [[nodiscard]] Limits limits(const Stop& stop) const override { return FreshDraws::limits(stop); }

  Outcome begin() override {
    psi_ = steps_.first_iterate(psi_);
    steps_.count_points(problem_.source);
    mean_ = psi_.clone();
    test_.emplace(problem_, mean_, settings_.tolerance);
    return {.awaits_measurement = true};
  }

  Outcome step(const Budget& budget) override {
    const Cloud batch = draws_.next(batch_size(budget));
    monitor_.count_iterations(1);
    if (draws_.has_repeated()) {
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
            .dead_end =
                draws_.is_objective_too_noisy(fit_) ? std::optional(Status::stalled) : std::nullopt,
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
    return draws_.batch_near(
        std::min(monitor_.samples() / kDrawsPerBatchSize, budget.samples_left()));
  }

  const Problem& problem_;
  const SolverSettings& settings_;
  FreshDraws draws_;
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
