#pragma once

#include "host/core/ranks.hpp"

#include <deque>

namespace sower {

/// Anderson acceleration of a fixed-point iteration: the next iterate is the combination of recent
/// images whose residuals best cancel. The caller judges the result, and restarts it if it is bad.
class Anderson {
 public:
  /// `image` is where the plain iteration goes next, and `residual` the step to it, in any units.
  /// Residuals are compared under `weights`. The vectors are sharded over `ranks`.
  Vec extrapolate(Vec image, Vec residual, const Vec& weights, const Ranks& ranks);

  /// Forgets all but the last image, and returns that.
  Vec retreat();
  void clear();

  /// Whether the last extrapolate() returned more than the plain image.
  [[nodiscard]] bool extrapolated() const { return !image_changes_.empty(); }

 private:
  Vec image_;
  Vec residual_;
  std::deque<Vec> image_changes_;
  std::deque<Vec> residual_changes_;
};

}  // namespace sower
