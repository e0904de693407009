#pragma once

#include "host/softmin/pair_memory.hpp"

namespace sower {

/// The problem on the kept pairs alone, as if all others were forbidden: by sweeps, and by Newton's
/// method once those prove slow. Its result is only a start, since it proves nothing.
class KeptSolver {
 public:
  KeptSolver(const Problem& problem, PairMemory& memory, Monitor& monitor)
      : problem_(problem), memory_(memory), monitor_(monitor) {}

  struct Goal {
    double epsilon;
    double residual;
    /// In cost: how far Newton's method may move potentials apart. The kept pairs may have no plan.
    double travel;
    /// Whether Newton's method may stop early, since the next screen may outdate its work.
    bool may_be_rough;
  };

  struct Solved {
    Vec psi;
    double first_residual = kInfinity;
    bool went_far = false;
    /// Whether it stopped at a share of its first residual, short of the goal.
    bool is_rough = false;
  };

  [[nodiscard]] Solved solve(Vec start, const Goal& goal);

 private:
  [[nodiscard]] Solved by_newton(const Vec& a, const Goal& goal, double mismatch) const;

  const Problem& problem_;
  PairMemory& memory_;
  Monitor& monitor_;
  bool needs_newton_ = false;
};

}  // namespace sower
