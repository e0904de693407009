#pragma once

#include "host/softmin/operator.hpp"

#include <sower/summary.hpp>

namespace sower {

/// The arithmetic of a solve's pairs, which only ever widens: tf32, then floats, then doubles.
class PrecisionLadder {
 public:
  /// Doubles from the start.
  PrecisionLadder() = default;
  /// The narrowest arithmetic that the caller allows and that would save time.
  PrecisionLadder(const Problem& problem, Precision asked);

  [[nodiscard]] Arithmetic arithmetic() const { return arithmetic_; }
  /// Whether the caller asked for floats. Doubles then serve for one step, as the check.
  [[nodiscard]] bool is_capped() const {
    return asked_ == Precision::f32 || asked_ == Precision::tf32;
  }
  [[nodiscard]] bool is_checking() const { return checking_; }
  /// The widest that the iterations used, which leaves out such a check.
  [[nodiscard]] Precision used() const;

  /// Returns false if there is nothing wider.
  bool climb();
  /// As far as the caller allows, while `error_in(arithmetic)` is not below `allowed`.
  void climb_until(const std::function<double(Arithmetic)>& error_in, double allowed);
  /// For a method without tensor cores, and for a checkpoint.
  void set(Arithmetic arithmetic) { arithmetic_ = arithmetic; }

 private:
  Precision asked_ = Precision::f64;
  Arithmetic arithmetic_ = Arithmetic::f64;
  bool checking_ = false;
};

}  // namespace sower
