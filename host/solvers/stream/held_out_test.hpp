#pragma once

#include "host/solvers/stream/fresh_draws.hpp"
#include "host/solvers/stream/piece_steps.hpp"

namespace sower {

/// Tests a candidate on batches that it has not seen.
class HeldOutTest {
 public:
  /// The candidate is `psi`, with a small part of the tolerance kept for where no draw has been.
  HeldOutTest(const Problem& problem, const Vec& psi, double tolerance);

  [[nodiscard]] Index batches() const { return batches_; }
  [[nodiscard]] double points() const { return rows_.points(); }

  void add(const PieceSteps& steps, const Cloud& batch);
  [[nodiscard]] Fit result() const;

 private:
  [[nodiscard]] double error_of_unseen_mass() const;

  const Problem& problem_;
  Vec psi_;
  Target target_;
  Vec marginals_;
  double scatter_ = 0;
  RowMean rows_;
  Index batches_ = 0;
};

}  // namespace sower
