#pragma once

#include "host/accuracy/drift_estimate.hpp"
#include "host/accuracy/hidden_error.hpp"
#include "host/solvers/iteration.hpp"

namespace sower {

/// The best sweep at the problem's own epsilon, with its errors: proven where that is enough, and
/// otherwise estimated, once a correction has checked the estimate.
class BestSweep {
 public:
  BestSweep(const Problem& problem, const SolverSettings& settings, bool can_check);

  /// Before the sweep's certificate is read, so that the two share their wait.
  void measure(const Sweep& sweep);
  /// Takes the sweep's point if it is the best so far, and returns whether it was.
  bool offer(Sweep& sweep, const Certificate& proof, const PrecisionLadder& precision);

  /// Whether it would end the solve, but for what a correction may find.
  [[nodiscard]] bool awaits_check() const { return awaits_check_; }
  void note_check(const HiddenError::Found& found);

  [[nodiscard]] Outcome outcome() const;
  /// Its error is infinite before there is one.
  [[nodiscard]] const Fit& fit() const { return fit_; }
  [[nodiscard]] const Certificate& proof() const { return proof_; }
  Fit take();

  /// The residual at which a sweep like this one is expected to end the solve.
  [[nodiscard]] double wanted_residual(const Certificate& proof) const;

 private:
  [[nodiscard]] bool is_better(const Certificate& proof) const;
  void judge();
  [[nodiscard]] bool may_estimate(const Certificate& proof) const;

  const Problem& problem_;
  SolverSettings settings_;
  bool can_check_;
  std::optional<DriftEstimate> drift_;
  HiddenError hidden_;
  Fit fit_;
  Certificate proof_;
  /// Of the answer, before any check.
  Fit unchecked_;
  double last_residual_ = kInfinity;
  /// Whether more sweeps could not tighten the proof.
  bool is_spent_ = false;
  bool awaits_check_ = false;
};

}  // namespace sower
