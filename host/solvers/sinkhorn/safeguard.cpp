#include "host/solvers/sinkhorn/safeguard.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A residual that changes by less than this share has not changed.
constexpr double kLeastChange = 0.01;
/// Anderson gets this many idle sweeps before a long step is tried.
constexpr Index kIdleSweepsToCross = 4;
/// A long step is a trust radius. It shrinks faster than it grows, so that it cannot cycle.
constexpr double kLongStepGrowth = 4;
constexpr double kLongStepCut = 8;
constexpr double kShortestLongStep = 4;

}  // namespace

void Safeguard::count(const Certificate& proof) {
  ++recent_.sweeps;
  const bool fell = proof.residual < (1 - kLeastChange) * recent_.lowest_residual;
  recent_.idle_sweeps = fell ? 0 : recent_.idle_sweeps + 1;
  if (fell) recent_.lowest_residual = proof.residual;
}

/// While mass waits to cross a gap, the potentials drift and the residual stays as it is, which
/// leaves Anderson nothing to fit.
bool Safeguard::is_drifting(const Certificate& proof) const {
  return recent_.idle_sweeps >= kIdleSweepsToCross && std::abs(contraction_ - 1) < kLeastChange &&
         proof.residual > proof.floor();
}

/// An extrapolation stands if it raised the merit or lowered the residual. Otherwise the plain
/// step, which always makes progress, is taken from the sweep before.
bool Safeguard::choose_start(Anderson& anderson, Sweep& sweep, const Certificate& proof,
                             double epsilon, Gaps gaps) {
  count(proof);
  const double loss = recent_.merit - proof.merit - proof.merit_noise;
  // Taking mass back across a gap can lower the residual, and undo a correction.
  const bool undoes = gaps == Gaps::corrected && loss > epsilon * recent_.residual;
  const bool worse =
      !proof.is_finite() || undoes || (loss > 0 && proof.residual > recent_.residual);
  if (std::exchange(recent_.took_long_step, false)) {
    long_step_ = worse ? std::max(kShortestLongStep, long_step_ / kLongStepCut)
                       : kLongStepGrowth * long_step_;
  }
  if (worse && anderson.has_extrapolated()) {
    anderson.drop_extrapolation();
    return false;
  }
  if (!proof.is_finite()) return false;
  contraction_ = std::isfinite(recent_.residual) ? proof.residual / recent_.residual : 1;
  recent_.merit = proof.merit;
  recent_.residual = proof.residual;

  anderson.extrapolate(std::move(sweep.image), std::move(sweep.residuals));
  recent_.took_long_step = gaps == Gaps::crossed_by_long_steps && is_drifting(proof);
  if (recent_.took_long_step) anderson.jump(long_step_ * epsilon);
  return true;
}

void Safeguard::forget() { recent_ = {}; }

}  // namespace sower
