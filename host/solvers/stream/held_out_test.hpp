#pragma once

#include "host/solvers/stream/piece_steps.hpp"

namespace sower {

/// Tests a candidate on batches that it has not seen.
class HeldOutTest {
 public:
  /// The candidate is `psi`, with a small part of the tolerance kept for where no draw has been.
  HeldOutTest(const Problem& problem, const Vec& psi, double tolerance);

  [[nodiscard]] Index batches() const { return batches_; }
  [[nodiscard]] double points() const { return points_; }

  void add(const PieceSteps& steps, const Cloud& batch);
  [[nodiscard]] Fit result() const;

 private:
  [[nodiscard]] double error_of_unseen_mass() const;

  const Problem& problem_;
  Vec psi_;
  Target target_;
  Vec marginals_;
  double scatter_ = 0;
  /// Of a: its mean, and the sum of its squared deviations.
  double row_mean_ = 0;
  double row_scatter_ = 0;
  double points_ = 0;
  Index batches_ = 0;
};

}  // namespace sower
