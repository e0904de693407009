#pragma once

#include "host/problem/problem.hpp"

#include <sower/options.hpp>

namespace sower {

/// The sizes of sgd's steps, blocks and batches. They follow from the work done and never from the
/// clock, so that a solve repeats itself. `seen` counts pairs, with those that a warm start saved.
class SgdSchedule {
 public:
  SgdSchedule(const Problem& problem, const Sgd& options);

  [[nodiscard]] bool additive() const { return options_.step != Step::log; }
  [[nodiscard]] bool crossed() const { return largest_block_ > 1; }
  [[nodiscard]] std::uint64_t seed() const { return options_.seed; }

  [[nodiscard]] kernels::StepRule rule() const { return rule_; }
  /// In the kernels' units.
  [[nodiscard]] double step_scale() const { return step_scale_; }
  [[nodiscard]] float largest_step() const;

  /// For TailAverage::begin_stage().
  [[nodiscard]] double forgetting_factor() const;
  /// About the sum of a point's log steps g over the last half of the work.
  [[nodiscard]] double steps_in_last_half(Index seen) const;

  [[nodiscard]] Index block(Index seen) const;
  [[nodiscard]] Index usual_batch_size(Index seen) const;
  [[nodiscard]] Index batch_size(Index seen) const {
    return options_.batch_size.value_or(usual_batch_size(seen));
  }
  /// The most samples in one launch, however large the batch: a fraction of a second.
  [[nodiscard]] Index longest_launch(Index seen) const;
  /// How many batches go between two reductions of S, at which the solve can also be stopped.
  [[nodiscard]] Index batches_between_reductions(Index seen) const;
  /// The most batches of that size between two chances to stop.
  [[nodiscard]] Index most_batches(Index seen, Index batch) const;
  /// By the device's rough rates.
  [[nodiscard]] double seconds_for(const kernels::Batch& samples, Index batch) const;

  /// The larger side's count, by which visits are measured.
  [[nodiscard]] Index points() const { return points_; }

 private:
  [[nodiscard]] double samples_per_second(Index draws) const;
  [[nodiscard]] double least_batch_seconds() const;

  const Problem& problem_;
  Sgd options_;
  kernels::Capabilities device_;
  Index points_;
  Index largest_block_;
  kernels::StepRule rule_;
  double step_scale_;
};

}  // namespace sower
