#pragma once

#include "host/checkpoints/archive.hpp"
#include "host/problem/fit.hpp"
#include "host/solvers/sgd/measurement.hpp"

namespace sower {

/// A pair of potentials with its estimated error. If they have blown up, the fit is not `measured`.
struct Assessment {
  Fit fit;
  /// The error by the residuals alone: cautiously, and as it is likely to be.
  double residual = kInfinity;
  double likely_error = kInfinity;
  /// Whether the probes met the whole other side, so that the solve may stop on it.
  bool exact = false;
  Index picks_needed = 0;
};

/// Estimates the error of sgd's potentials. Probes see their noise, and the drift since half as
/// much work sees slow modes, which probes miss.
class ErrorEstimator {
 public:
  ErrorEstimator(const Problem& problem, const SgdSchedule& schedule)
      : problem_(problem), schedule_(schedule) {}

  /// The start sets the scale beyond which potentials have blown up.
  Assessment assess_start(const MeasurementContext& context, DualPoint start, Partners partners);
  /// It waits as SampledProbe does, whose `earlier` this is too.
  [[nodiscard]] Assessment assess(const MeasurementContext& context, DualPoint point,
                                  const DualPoint& earlier, Partners partners) const;
  /// It waits.
  [[nodiscard]] bool has_blown_up(const DualPoint& point) const;

  /// With the potentials from which later ones drift.
  void end_stage(DualPoint point);
  /// For potentials that the steps did not lead to.
  void forget_drift() { older_ = {}; }

  void persist(Archive& archive);

 private:
  struct StageEnd {
    Vec a;
    Vec log_nu;
  };

  /// Since the older StageEnd; empty where it is not used.
  struct Drift {
    Deferred<double> divergence{};
    Deferred<kernels::MoveSums> row_moves{};
  };

  [[nodiscard]] bool is_too_large(double size) const;
  [[nodiscard]] Drift queue_drift(const DualPoint& point) const;
  [[nodiscard]] double error_of(const Probe& seen, const Drift& drift, Index pairs_seen) const;
  [[nodiscard]] Assessment read(SampledProbe& probe, const Drift& drift,
                                const MeasurementContext& context, double size,
                                DualPoint& point) const;

  const Problem& problem_;
  const SgdSchedule& schedule_;
  /// Of the last two stages. The older is at about half the work so far.
  StageEnd older_;
  StageEnd last_;
  double start_size_ = 0;
};

}  // namespace sower
