#pragma once

#include "host/core/message.hpp"
#include "host/solvers/sgd/error_estimator.hpp"

namespace sower {

/// What sgd would return if it stopped now: its last check that was no worse than the start.
class Incumbent {
 public:
  void begin(Assessment start, bool warm);
  void offer(Assessment checked, bool converged);

  [[nodiscard]] bool exists() const { return fit_.exists(); }
  [[nodiscard]] const Fit& fit() const { return fit_; }
  /// How many checks in a row have been far worse than the start.
  [[nodiscard]] Index failed_checks() const { return failed_checks_; }

  /// The result, which is measured again unless it is the last check's. If the solve has stopped
  /// short, a poor one gives way to the prior.
  Fit conclude(const MeasurementContext& context, const ErrorEstimator& estimator,
               bool stopped_short, const Warn& warn);

  void persist(Archive& archive);

 private:
  Fit fit_;
  /// Whether its numbers are the last check's. A checkpoint holds only its potentials.
  bool is_current_ = false;
  double start_residual_ = kInfinity;
  double start_likely_error_ = 0;
  bool warm_ = false;
  Index failed_checks_ = 0;
};

}  // namespace sower
