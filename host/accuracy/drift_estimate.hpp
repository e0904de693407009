#pragma once

// The error of sweeps whose marginal couples its columns. Their proven bound is of first order, and
// their residual can be far below the error, so between the two stands an estimate: how far the
// answer has moved since the residual was a hundred times larger.

#include "host/accuracy/sweep.hpp"
#include "host/problem/fit.hpp"

#include <deque>

namespace sower {

class DriftEstimate {
 public:
  DriftEstimate(const Problem& problem, const SolverSettings& settings)
      : problem_(problem), settings_(settings) {}

  /// Takes each sweep at the problem's own epsilon, before its certificate is read, so that the
  /// two share their wait.
  void measure(const Softmax& answer);
  /// Returns whether that sweep is the best so far.
  bool record(const Certificate& proof, bool in_doubles);
  /// Sets the error of the best sweep, as it now appears.
  void judge(Fit& best);
  /// A slow mode can hide below the residual, so an estimate that meets the tolerance is pursued
  /// towards a proof for as long as that is cheap.
  [[nodiscard]] bool wants_more_sweeps() const;

 private:
  /// A sweep whose residual was well below the milestone's before it.
  struct Milestone {
    double residual;
    Vec log_answer;
  };

  [[nodiscard]] double estimate() const;

  const Problem& problem_;
  SolverSettings settings_;
  std::deque<Milestone> milestones_;
  Index sweeps_ = 0;
  Index last_milestone_ = 0;
  Index sweeps_within_tolerance_ = 0;

  /// Of the sweep in hand: its answer, and that answer's KL from each milestone's.
  Vec log_answer_;
  Deferred<double> drifts_;

  // Of the best sweep.
  Certificate best_;
  /// From the oldest milestone.
  double drift_ = 0;
  bool at_rounding_ = false;
};

}  // namespace sower
