#pragma once

#include "host/accuracy/drift_estimate.hpp"
#include "host/accuracy/sweep.hpp"
#include "host/problem/fit.hpp"
#include "host/solvers/sinkhorn/anderson.hpp"

namespace sower {

/// The arithmetic that a solve begins in.
Arithmetic first_arithmetic(const Problem& problem, Precision precision);
Precision precision_of(Arithmetic arithmetic);

/// Accelerated sweeps, one at a time.
class SinkhornIteration {
 public:
  /// An empty start means a cold one, with epsilon-scaling where that helps.
  SinkhornIteration(const Problem& problem, const SolverSettings& settings, Vec start,
                    Monitor& monitor);

  /// One sweep. Returns a status once no further sweep is of use. May throw Interrupted.
  std::optional<Status> advance();
  /// Makes the next sweep one at the problem's own epsilon.
  void skip_scaling();

  /// Only the iterate and its epsilon: a stored certificate is never trusted.
  void persist(Archive& archive);

  /// The best sweep at the problem's own epsilon; its error is infinite before there is one.
  [[nodiscard]] const Fit& best() const { return best_; }
  Fit take_best() { return std::move(best_); }
  [[nodiscard]] const Vec& iterate() const { return iterate_; }
  /// A proven bound on the error of the start that it was given, after the first sweep.
  [[nodiscard]] double start_error() const { return start_error_; }

 private:
  void choose_next(Sweep& sweep);
  [[nodiscard]] Vec plain_step(const Sweep& sweep, const Vec& residual) const;
  void set_epsilon(double epsilon);
  void forget_history();
  void keep_if_best(const Sweep& sweep);
  std::optional<Status> review_arithmetic(const Sweep& sweep);

  const Problem& problem_;
  SolverSettings settings_;
  Monitor& monitor_;
  PassSettings pass_;
  Vec iterate_;
  Anderson anderson_;
  Fit best_;
  std::optional<MixedError> mixed_error_;
  double start_error_ = kInfinity;

  /// Of the last sweep that the safeguard accepted.
  double accepted_merit_ = -kInfinity;
  double accepted_residual_ = kInfinity;
  double rate_ = 1;
  /// In plain steps.
  double leap_ = 16;
  bool leaping_ = false;
  /// Since epsilon or the arithmetic last changed.
  double lowest_residual_ = kInfinity;
  Index sweeps_at_setting_ = 0;
  Index sweeps_since_gain_ = 0;
  Index sweeps_ = 0;
};

Fit solve_by_sinkhorn(const Problem& problem, const SolverSettings& settings, Vec start,
                      Monitor& monitor);

}  // namespace sower
