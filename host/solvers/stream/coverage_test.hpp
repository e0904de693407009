#pragma once

#include "host/solvers/stream/fresh_draws.hpp"
#include "host/solvers/stream/piece_steps.hpp"

#include <array>

namespace sower {

/// Measures on fresh batches how a candidate for semi-discrete transport covers the target. A
/// sample's own KL from the target is mostly noise, which two halves of it show and take out.
class CoverageTest {
 public:
  CoverageTest(const Problem& problem, Vec psi);

  [[nodiscard]] const Vec& psi() const { return psi_; }
  [[nodiscard]] double points() const { return rows_.points(); }
  /// Once each half has a batch.
  [[nodiscard]] bool has_result() const { return points_[1] > 0; }

  void add(const PieceSteps& steps, const Cloud& batch);
  /// Its objective_error is that of the sample alone.
  [[nodiscard]] Fit result() const;

 private:
  const Problem& problem_;
  Vec psi_;
  std::array<Vec, 2> masses_;
  std::array<double, 2> points_{};
  RowMean rows_;
};

}  // namespace sower
