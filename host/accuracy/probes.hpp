#pragma once

// What a few rows and columns, evaluated in full, say about a pair of potentials.

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// The logs of the plan's row sums over mu, or of its column sums over nu.
struct Residuals {
  double mean = 0;
  double variance = 0;
};

struct Probe {
  Residuals rows;
  Residuals columns;
  /// Estimates of H(a) and of the gradient norm.
  double objective = 0;
  double gradient_norm = 0;
  /// What the two errors below miss: residuals too large for a variance to describe, and mass that
  /// one side's probes see and the other's do not.
  double outlier_error = 0;
  /// The mean of how far the residuals reach beyond 1, either way. Such mass has yet to arrive or
  /// to leave, and no pull of the prior is known to damp it.
  double unsettled_mass = 0;
  /// The part of the two variances from residuals that stand far outside the rest.
  double stray_variance = 0;

  /// An estimate of the certificate, which bounds the error however slow its modes are.
  [[nodiscard]] double cautious_error(const Problem& problem) const;
  /// The error if the residuals vary from point to point, which is the usual case.
  [[nodiscard]] double likely_error(const Problem& problem) const;
};

/// The laws by which rows and columns are picked, beside their own mass. Empty means uniform.
struct ProbeEmphasis {
  Vec rows;
  Vec columns;
};

/// Points of one side, with what its potential would be after an update from the other side.
struct ProbedSide {
  Sample sample;
  /// The probability of picking each.
  Vec odds;
  Vec update{};
};

/// Half by mass and half by `emphasis`; still without their update.
ProbedSide pick_probes(const Cloud& cloud, const Vec& masses, const Vec& emphasis, Index count,
                       RandomSource& random);

/// `count` is how many of each side were asked for.
Probe read_probes(const Problem& problem, const DualPoint& point, const Target& target,
                  const ProbedSide& rows, const ProbedSide& columns, Index count);

/// Takes count * (I + J) pairs.
Probe probe(const Problem& problem, const DualPoint& point, const Target& target, Index count,
            const Passes& passes, RandomSource& random, const ProbeEmphasis& emphasis = {});

}  // namespace sower
