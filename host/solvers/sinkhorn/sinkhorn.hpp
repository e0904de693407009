#pragma once

#include "host/solvers/correction/correction_schedule.hpp"
#include "host/solvers/driver.hpp"
#include "host/solvers/sinkhorn/best_sweep.hpp"
#include "host/solvers/sinkhorn/safeguard.hpp"
#include "host/solvers/sinkhorn/sparse_rounds.hpp"

namespace sower {

struct SweepVariant {
  /// Not for sweeps that only serve another method.
  bool counts_iterations = true;
  const ChunkedSource* chunks = nullptr;
  /// Of the start, if it is known. A rough one is taken up at a larger epsilon.
  double start_error = 0;
};

/// Accelerated sweeps, one a step.
class SinkhornIteration final : public Iteration {
 public:
  /// An empty start means a cold one, with epsilon-scaling where that helps.
  SinkhornIteration(const Problem& problem, const SolverSettings& settings, Vec start,
                    Monitor& monitor, const SweepVariant& variant);

  [[nodiscard]] Limits limits(const Stop& stop) const override;
  Outcome step(const Budget& budget) override;
  Fit conclude(Status status) override;

  /// Only the iterate and its epsilon: a stored certificate is never trusted.
  void load(Archive& archive) override;
  void save(Archive& archive) override;
  [[nodiscard]] bool can_save() const override { return true; }

  /// The best sweep at the problem's own epsilon; its error is infinite before there is one.
  [[nodiscard]] const Fit& best() const { return best_.fit(); }
  Fit take_best() { return best_.take(); }
  [[nodiscard]] Vec iterate() const { return anderson_.stored_iterate(); }
  /// A proven bound on the error of the start that it was given, after the first sweep.
  [[nodiscard]] double start_error() const { return start_error_; }

 private:
  [[nodiscard]] bool is_scaling() const { return epsilon_ > problem_.epsilon; }
  const Passes& passes();
  [[nodiscard]] PassSettings pass_settings();
  void set_epsilon(double epsilon);
  void prepare_for_sharpness();
  /// A round on the kept pairs, if that pays. Returns whether a sweep is to follow.
  bool solve_sparsely();
  void review_rounds(const Certificate& proof);
  void leave_rounds();
  /// After the sweep that tried it. Returns whether epsilon is to be scaled down after all.
  bool leaves_poor_start(const Certificate& proof);
  /// Returns whether the sweep was accepted.
  bool choose_start(Sweep& sweep, const Certificate& proof);
  Correction correct(const DualPoint& point, const Certificate& proof);
  void follow(Correction correction, const Sweep& sweep);
  void review_stage(const Certificate& proof, bool corrected, Outcome& outcome);
  void review_resolution(const Certificate& proof);
  void review_progress(const Certificate& proof, Outcome& outcome);

  /// First, so that it outlives the vectors.
  kernels::ScratchScope scratch_;
  const Problem& problem_;
  SolverSettings settings_;
  Monitor& monitor_;
  SweepVariant variant_;
  double epsilon_;
  /// The residual that the passes' slack is made for.
  double resolution_;
  PairMemory memory_;
  std::optional<Passes> passes_;
  /// While they may still pay.
  std::optional<SparseRounds> rounds_;
  /// Where sweeps go on from if the rounds lead nowhere.
  struct Retreat {
    Vec psi;
    double epsilon = 0;
    double residual = kInfinity;
  };
  Retreat retreat_;
  double wanted_residual_;
  /// Until that has been prepared for.
  bool is_sharp_ = false;
  /// While rounds are expected to take over before any are needed.
  bool defers_corrections_ = false;
  Anderson anderson_;
  Safeguard safeguard_;
  /// Only for a stiff problem.
  std::optional<Corrector> corrector_;
  CorrectionSchedule schedule_;
  BestSweep best_;
  double start_error_ = kInfinity;
  Index sweeps_ = 0;
};

Fit solve_by_sinkhorn(const Problem& problem, Vec start, const SolveContext& solve,
                      const SweepVariant& variant = {});

}  // namespace sower
