#pragma once

// The error of a barycenter's or a mixture's sweeps. Their proven bound is of first order, and
// their residual can be far below the error, so between the two stands an estimate: how far the
// answer has moved since the residual was a hundred times larger.

#include "host/accuracy/sweep.hpp"
#include "host/problem/fit.hpp"

#include <deque>

namespace sower {

class MixedError {
 public:
  MixedError(const Problem& problem, const SolverSettings& settings)
      : problem_(problem), settings_(settings) {}

  /// Takes each sweep at the problem's own epsilon. Returns whether it is the best so far.
  bool record(const Sweep& sweep, bool in_doubles);
  /// Sets the error of the best sweep, as it now appears.
  void judge(Fit& best);
  /// A slow mode can hide below the residual, so an estimate that meets the tolerance is pursued
  /// towards a proof for as long as that is cheap.
  [[nodiscard]] bool wants_more_sweeps() const;

 private:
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

  // Of the best sweep.
  Vec log_answer_;
  double raw_residual_ = kInfinity;
  /// No lower than rounding can resolve.
  double residual_ = kInfinity;
  double allowance_ = kInfinity;
  double bound_ = kInfinity;
  bool at_rounding_ = false;
};

}  // namespace sower
