#pragma once

#include "host/solvers/stream/piece_steps.hpp"

namespace sower {

/// Averaged steps on semi-discrete transport's potential. Each crosses a batch of draws with the
/// whole support, so that one exponential a pair serves the rows' sums and the columns'.
class ColumnSteps {
 public:
  /// The start is as good as the answer for that many draws.
  ColumnSteps(const Problem& problem, const Vec& start, double draws, Monitor& monitor);

  /// For a start that proves better than was thought.
  void credit(double draws) { draws_ = std::max(draws_, draws); }
  [[nodiscard]] double draws() const { return draws_; }
  /// How many independent masses the support has, under the plan's blur. The error after n draws is
  /// about this over 2 n.
  [[nodiscard]] double freedom() const;
  /// In cost: the usual change of a potential that changes its column's mass by a factor of e.
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] Index batch_size() const;

  /// Each column's own scale, before the first step and as the potentials settle. None is above the
  /// usual one over `caution`.
  void find_scales(const PieceSteps& passes, const Cloud& batch, double caution, Monitor& monitor);
  void step(const PieceSteps& passes, const Cloud& batch);
  [[nodiscard]] const Vec& mean() const { return mean_; }

 private:
  const Problem& problem_;
  double draws_;
  /// The mean over the rows of the sum of their squared shares.
  double overlap_ = 1;
  double scale_;
  Vec psi_;
  Vec mean_;
  Vec scales_;
};

}  // namespace sower
