#pragma once

// Passes and steps for a source that is met one piece at a time. The problem's own source is the
// first piece, and the support is fixed.

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"
#include "host/solvers/driver.hpp"

namespace sower {

/// The log step of sgd, with a piece's exact column sums in place of one pair's.
class PieceSteps {
 public:
  PieceSteps(const Problem& problem, const SolverSettings& settings, Arithmetic arithmetic,
             Monitor& monitor);

  /// The start, or else about the exact answer for the first piece.
  [[nodiscard]] Vec first_iterate(const Vec& start) const;
  void count_points(const Cloud& piece) const;

  struct PiecePlan {
    Vec a;
    Vec psi;
    /// Of its second marginal.
    Vec log_marginal;
  };

  [[nodiscard]] PiecePlan plan_of(const Cloud& piece, const Vec& psi, const Vec& log_nu) const;
  [[nodiscard]] const PassSettings& settings_for(const Cloud& piece) const {
    return passes_for(piece).settings();
  }
  /// `share` is the piece's part of all the mass seen so far.
  [[nodiscard]] Vec step(const Cloud& piece, const Vec& start, double share) const;
  /// For a solve that has tested its answer on nothing. Its objective is that of the first piece,
  /// which the answer was fitted to and which therefore says nothing of its error.
  [[nodiscard]] Fit unmeasured_fit(Vec psi) const;

 private:
  [[nodiscard]] const Passes& passes_for(const Cloud& piece) const;

  const Problem& problem_;
  Precision precision_;
  Monitor& monitor_;
  Passes passes_;
  /// For a piece that reaches too far for floats.
  Passes in_doubles_;
};

}  // namespace sower
