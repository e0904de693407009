#pragma once

#include "host/checkpoints/archive.hpp"
#include "host/core/message.hpp"
#include "host/problem/fit.hpp"
#include "host/solvers/sgd/sgd_probes.hpp"

namespace sower {

/// A pair of potentials with its estimated error.
struct Assessment {
  Fit fit;
  /// The size of its residuals alone, by which it compares with the start.
  double residual = kInfinity;
  /// The least error that the residuals suggest.
  double least_error = 0;
  /// Whether the probes met the whole other side, so that the solve may stop on it.
  bool exact = false;
};

/// Says how good sgd's candidates are, and keeps the last that is no worse than the start.
class SgdJudge {
 public:
  SgdJudge(const Problem& problem, const SgdSchedule& schedule)
      : problem_(problem), schedule_(schedule) {}

  /// `pairs_seen` as for probe_sgd(). `exactly` has each probe meet the whole other side.
  [[nodiscard]] Assessment assess(const SgdProbing& with, DualPoint point, Index pairs_seen,
                                  bool exactly = false) const;

  /// False for potentials so large that nothing can be measured.
  [[nodiscard]] bool is_finite(const DualPoint& point) const;

  void begin(Assessment start, bool warm);
  void record(Assessment checked, bool converged);
  void record_blow_up() { ++lost_checks_; }
  /// With the stage's candidate, from which later ones drift.
  void end_stage(DualPoint point);

  [[nodiscard]] bool has_result() const { return kept_.exists(); }
  [[nodiscard]] const Fit& result() const { return kept_; }
  /// How many checks in a row have been far worse than the start.
  [[nodiscard]] Index lost_checks() const { return lost_checks_; }

  /// The result. It is measured again unless it is the last that record() took. Unless
  /// it is wanted `as_it_is`, a poor one gives way to the prior.
  Fit conclude(const SgdProbing& with, Index pairs_seen, bool as_it_is, const Warn& warn);

  void persist(Archive& archive);

 private:
  struct Landmark {
    Vec a;
    Vec log_nu;
  };

  [[nodiscard]] double estimate_error(const Probe& seen, const DualPoint& point,
                                      Index pairs_seen) const;
  [[nodiscard]] double travelling_mass(const DualPoint& point) const;
  [[nodiscard]] double size_of(const DualPoint& point) const;
  [[nodiscard]] bool prior_fits_better(const SgdProbing& with) const;

  const Problem& problem_;
  const SgdSchedule& schedule_;
  Fit kept_;
  /// Whether kept_ is the last check's, with all its fields.
  bool kept_is_current_ = false;
  /// At the ends of the last two stages.
  Landmark older_;
  Landmark last_;
  double start_size_ = 0;
  double start_residual_ = kInfinity;
  double start_least_error_ = 0;
  bool warm_ = false;
  Index lost_checks_ = 0;
};

}  // namespace sower
