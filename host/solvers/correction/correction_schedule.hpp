#pragma once

#include "host/accuracy/sweep.hpp"
#include "host/solvers/correction/corrector.hpp"

#include <deque>

namespace sower {

/// When sweeps are corrected: once they prove slow, and for as long as that gains more than they
/// do. Its choices depend on counts alone, so every rank and every run makes the same.
class CorrectionSchedule {
 public:
  /// For a problem so sharp that sweeps are sure to be slow.
  void engage_if_cheap(const Corrector& corrector);
  [[nodiscard]] bool is_engaged() const { return engaged_; }

  /// Takes each sweep. `wanted` is the residual that would end the solve or its stage, and it may
  /// refine the corrector.
  bool is_due(const Certificate& proof, double wanted, bool scaling, Corrector& corrector);
  /// `worth` is a correction's gain over that of its sweep, and `travel` is in epsilons.
  void note(double worth, double travel, bool scaling, const Corrector& corrector);
  /// The residuals so far are of another epsilon.
  void forget() { residuals_.clear(); }

 private:
  [[nodiscard]] double lowest_residual() const {
    return residuals_.empty() ? kInfinity : residuals_.back();
  }
  [[nodiscard]] double sweeps_to(double wanted) const;

  /// The lowest so far, at each of the last few sweeps.
  std::deque<double> residuals_;
  bool engaged_ = false;
  /// Of the prices. Sweeps alone may never finish across gaps, or on a small sharp problem.
  double discount_ = 1;
  Index sweeps_ = 0;
  Index last_correction_ = 0;
  Index last_refinement_ = 0;
  /// Corrections in a row that gained little, and that left the residual as it was.
  int idle_corrections_ = 0;
  int stale_corrections_ = 0;
  double lowest_at_progress_ = kInfinity;
  /// The sweeps between one attempt and the next.
  double patience_ = 0;
  /// Of the last correction.
  double worth_ = 0;
};

}  // namespace sower
