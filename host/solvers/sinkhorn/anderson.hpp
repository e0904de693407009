#pragma once

#include "host/core/ranks.hpp"

#include <vector>

namespace sower {

/// Anderson acceleration of a fixed-point iteration: the next iterate is the combination of recent
/// images whose residuals best cancel. The caller judges the result, and restarts it if it is bad.
class Anderson {
 public:
  /// The vectors are sharded over `ranks`.
  Anderson(Vec start, Ranks ranks);

  /// Where the next step starts. It points into this object, until the next call that changes it.
  [[nodiscard]] kernels::Iterate iterate() const;
  [[nodiscard]] Vec stored_iterate() const;
  /// Whether that is more than the last plain image.
  [[nodiscard]] bool has_extrapolated() const { return history_.size() > 1 || jumped_; }

  /// Queues the inner products that extrapolate() will need if the step is accepted, so that they
  /// arrive with the numbers that it is judged by. Residuals are compared under `weights`.
  void measure(const Vec& residual, const Vec& weights);
  /// `image` is where the plain iteration goes next, and `residual` the one that was measured.
  void extrapolate(Vec image, Vec residual);

  /// Goes to the last image, and forgets those before it.
  void drop_extrapolation();
  /// Goes on from there by `length` times its residual.
  void jump(double length);
  /// Goes to `start` in the place of its extrapolation. The images still serve the next one.
  void divert(Vec start);
  /// Stays where it is, and forgets every image.
  void restart() { restart_from(stored_iterate()); }
  void restart_from(Vec start);

 private:
  struct Entry {
    Vec image;
    Vec residual;
  };

  Ranks ranks_;
  /// Newest first.
  std::vector<Entry> history_;
  std::vector<double> coefficients_;
  /// Unless it is empty, the iterate is this and not a combination.
  Vec start_;
  bool jumped_ = false;
  Deferred<double> products_;
};

}  // namespace sower
