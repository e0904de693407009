#pragma once

#include "host/accuracy/sweep.hpp"
#include "host/solvers/sinkhorn/anderson.hpp"

namespace sower {

/// How mass is brought across gaps.
enum class Gaps : std::uint8_t { none, crossed_by_long_steps, corrected };

/// Chooses each sweep's start: Anderson's extrapolation, a long step across a gap, or the plain
/// step where either made things worse. Its memory is of one epsilon and one arithmetic.
class Safeguard {
 public:
  /// Returns whether the sweep was accepted.
  bool choose_start(Anderson& anderson, Sweep& sweep, const Certificate& proof, double epsilon,
                    Gaps gaps);
  void forget();

  [[nodiscard]] Index sweeps() const { return recent_.sweeps; }
  [[nodiscard]] Index idle_sweeps() const { return recent_.idle_sweeps; }
  [[nodiscard]] double lowest_residual() const { return recent_.lowest_residual; }
  /// Of the last accepted residual to the one before it.
  [[nodiscard]] double contraction() const { return contraction_; }

 private:
  struct Recent {
    Index sweeps = 0;
    /// Since the residual last fell.
    Index idle_sweeps = 0;
    double lowest_residual = kInfinity;
    /// Of the last sweep that was accepted.
    double merit = -kInfinity;
    double residual = kInfinity;
    bool took_long_step = false;
  };

  void count(const Certificate& proof);
  [[nodiscard]] bool is_drifting(const Certificate& proof) const;

  /// In plain steps.
  static constexpr double kFirstLongStep = 16;

  Recent recent_;
  double contraction_ = 1;
  double long_step_ = kFirstLongStep;
};

}  // namespace sower
