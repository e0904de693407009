#pragma once

// A sharp problem is solved in rounds: screen all pairs, solve on those that were kept, and check
// whether the others could matter at the result. See docs/operators.md.

#include "host/solvers/sinkhorn/cost_sample.hpp"
#include "host/solvers/sinkhorn/kept_solve.hpp"

namespace sower {

class SparseRounds {
 public:
  SparseRounds(const Problem& problem, PairMemory& memory, Monitor& monitor)
      : problem_(problem), memory_(memory), monitor_(monitor), solver_(problem, memory, monitor) {}

  static bool applies_to(const Problem& problem);

  struct Aim {
    /// Of the sweeps that would run otherwise.
    const PassSettings& settings;
    double residual;
    /// Not at a stage on the way to the problem's epsilon.
    bool needs_proof;
    Index sweeps_so_far;
  };

  /// Takes each sweep that is about to be made, with its time by the cost model. Now and then it
  /// samples the costs, and then returns whether rounds would be quicker.
  [[nodiscard]] bool would_pay(const kernels::Iterate& psi, const Aim& aim, double sweep_seconds);

  /// The same, now.
  [[nodiscard]] bool look_at(const kernels::Iterate& psi, const Aim& aim, double sweep_seconds);

  enum class Verdict : std::uint8_t {
    /// A sweep from psi over the kept pairs is within its bound. At a stage, psi has
    /// only moved little enough to go on from.
    covered,
    /// Another round is needed.
    uncovered,
    /// A proof would need too many pairs, but psi is near enough for dense sweeps to finish.
    warmed,
    /// Too many pairs matter, a gap is too wide, or the rounds do not settle. psi is of no use.
    abandoned,
  };

  Verdict run(Vec& psi, const Aim& aim);

 private:
  struct Swept {
    Vec of_support;
    Vec a;
    Vec of_source;
    Vec psi;
  };

  [[nodiscard]] Vec potential_of(const kernels::Iterate& psi, double epsilon) const;
  [[nodiscard]] Swept sweep_kept(const Vec& psi, double epsilon) const;
  [[nodiscard]] Screening screening(const Aim& aim, double pairs) const;
  [[nodiscard]] double most_pairs() const;
  /// The pairs kept so far stay if they are within `reach` of the levels.
  bool keep(const Aim& aim, Levels levels, double expected, double reach);
  bool seed(const Vec& psi, const Aim& aim);
  void store_if_dear(const Aim& aim);
  bool screen_again(const Vec& psi, const Aim& aim);
  /// The bound of a sweep from psi over the kept pairs.
  [[nodiscard]] double dropped_at(const Vec& psi, double epsilon) const;
  void adapt_travel(const KeptSolver::Solved& solved);

  const Problem& problem_;
  PairMemory& memory_;
  Monitor& monitor_;
  KeptSolver solver_;
  std::optional<CostSample> sample_;
  /// What sweeps have taken since the last look at the sample, and the looks that they must pay
  /// for.
  double seconds_since_look_ = 0;
  double patience_ = 1;
  /// Those that the last look expected, and the most that would still be quicker than sweeps.
  double expected_pairs_ = 0;
  double affordable_pairs_ = 0;
  /// Beyond those that a proof needs.
  double pairs_for_room_ = 0;
  /// Since the seed.
  int screens_ = 0;
  /// Of the last screen.
  double epsilon_ = 0;
  double depth_ = 0;
  bool is_covered_ = false;
  bool is_deep_enough_ = true;
  /// How far a round may go, in depths; and how the last one began and ended.
  double travel_ = 1;
  double first_residual_ = kInfinity;
  bool went_far_ = false;
  /// Whether any round has.
  bool has_gaps_ = false;
  double dropped_ = kInfinity;
  /// At this epsilon.
  int rounds_ = 0;
  int far_rounds_ = 0;
};

}  // namespace sower
