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
  };

  /// Returns psi.
  [[nodiscard]] Vec solve(Vec start, const Goal& goal);

 private:
  struct Stepped {
    Vec psi;
    bool went_far = false;
  };

  [[nodiscard]] Stepped by_newton(const Vec& a, const Goal& goal, double mismatch) const;

  const Problem& problem_;
  PairMemory& memory_;
  Monitor& monitor_;
  bool needs_newton_ = false;
};

}  // namespace sower
