#pragma once

#include "host/solvers/iteration.hpp"
#include "host/solvers/sgd/schedule.hpp"

namespace sower {

/// The batches between two reductions of S.
struct BatchGroup {
  kernels::Batch samples;
  Index batch_size;
  /// The caller's batches that it completes.
  Index iterations;
};

/// sgd's work so far, and what is due next: batches, a report or a check. The work comes in stages
/// of growing length, and a check can end each. Nothing here reads the clock or the device.
class Stages {
 public:
  Stages(const Problem& problem, const Sgd& options, const SgdSchedule& schedule, double tolerance,
         const Monitor& monitor);

  /// `skipped` is the pairs that a warm start is worth.
  void begin(double start_error, Index skipped);
  [[nodiscard]] Limits limits(const Stop& stop) const;

  [[nodiscard]] Index samples() const { return samples_; }
  /// The pairs that set the size of the steps.
  [[nodiscard]] Index seen() const { return skipped_ + pairs_; }

  [[nodiscard]] BatchGroup next_group(const Budget& budget) const;
  void count(Index samples, Index pairs);

  [[nodiscard]] bool report_is_due() const;
  void note_report() { reported_pairs_ = pairs_; }

  [[nodiscard]] bool stage_is_over(const Budget& budget) const;
  [[nodiscard]] bool check_is_due(const Budget& budget) const;
  /// Whether the next check may be the last.
  [[nodiscard]] bool may_end_soon(const Budget& budget) const;
  [[nodiscard]] bool has_unchecked_steps() const { return checked_pairs_ < pairs_; }
  void note_check(double error);
  void begin_next_stage();

  /// For a MeasurementContext.
  [[nodiscard]] Index spare_pairs(bool in_a_hurry) const;
  /// How many sweeps the checks may have taken by now.
  [[nodiscard]] Index affordable_sweeps() const;
  [[nodiscard]] bool sweeps_are_quicker() const;

  void persist(Archive& archive);

 private:
  [[nodiscard]] bool batches_are_cut() const;
  [[nodiscard]] bool is_at_requested_report() const;
  [[nodiscard]] double effort_since(Index pairs) const;
  [[nodiscard]] bool measurement_is_cheap(Index last_pairs) const;
  [[nodiscard]] double pairs_needed() const;

  const Problem& problem_;
  const Sgd& options_;
  const SgdSchedule& schedule_;
  double tolerance_;
  const Monitor& monitor_;
  kernels::Capabilities device_;

  Index samples_ = 0;
  /// Those of the steps; then the count at the last check, at the last report between checks, and
  /// at the stage's end.
  Index pairs_ = 0;
  Index checked_pairs_ = 0;
  Index reported_pairs_ = 0;
  Index stage_end_ = 0;
  Index skipped_ = 0;
  /// At the last check.
  double error_ = kInfinity;
};

}  // namespace sower
