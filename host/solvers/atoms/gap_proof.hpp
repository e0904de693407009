#pragma once

#include "host/solvers/atoms/observed.hpp"

namespace sower {

/// Of the tolerance: a peak of log D above it must be dealt with before a proof can succeed.
inline constexpr double kGapShareBeforeProof = 0.5;

struct GapProof {
  /// On log D everywhere but at exact observations; infinite without a proof.
  double bound = kInfinity;
  /// Where D is too high. With none and no bound, the proof was out of reach.
  PointRows peaks{};
};

/// Tries to show that log D <= tolerance over the whole space, with at most that much work in
/// pairs. It takes up to three dimensions. See docs/mathematics.md.
GapProof prove_gap(const Observed& observed, const Vec& a, double tolerance, double rounding,
                   double most_pairs);

}  // namespace sower
