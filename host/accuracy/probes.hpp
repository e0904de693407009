#pragma once

// What a few rows and columns, evaluated in full, say about a pair of potentials.

#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"

namespace sower {

/// The logs of the plan's row sums over mu, or of its column sums over nu.
struct Residuals {
  double mean = 0;
  double variance = 0;
  /// Of the mean.
  double standard_error = 0;
};

struct Probe {
  /// False if a side's probes met no mass. The errors and the gradient norm are then infinite.
  bool measured = true;
  Residuals rows;
  Residuals columns;
  /// Estimates of H(a) and of the gradient norm.
  double objective = 0;
  double gradient_norm = 0;
  /// What the two errors below miss: residuals too large for a variance to describe, and mass that
  /// one side's probes see and the other's do not.
  double outlier_error = 0;
  /// The mean excess of the residuals' size over 1. Such mass has yet to arrive or to leave, and
  /// the prior is not known to damp it.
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
  Vec update{};
};

/// By which probes are picked: half by mass, and half by `emphasis`, or uniformly if that is empty.
Law probing_law(const Cloud& cloud, const Vec& masses, const Vec& emphasis);

/// Probes whose results are still on the device. The wait that reads them also brings the target's
/// numbers and every other Deferred that is queued by then.
class QueuedProbe {
 public:
  /// `count` is how many of each side were asked for. The target must outlive this.
  QueuedProbe(const Problem& problem, const DualPoint& point, const Target& target,
              SourceMarginal source, const ProbedSide& rows, const ProbedSide& columns,
              Index count);

  [[nodiscard]] Probe read() const;

 private:
  const Problem* problem_;
  const Target* target_;
  SourceMarginal source_;
  Index count_;
  Index rows_;
  /// The rows, then the columns.
  Deferred<kernels::ProbedPoint> points_;
  /// <mu, a>
  Deferred<double> row_mean_;
};

/// Takes count * (I + J) pairs. It waits only if the clouds have groups.
QueuedProbe queue_probe(const Problem& problem, const DualPoint& point, const Target& target,
                        Index count, const Passes& passes, RandomSource& random,
                        const ProbeEmphasis& emphasis = {});

/// queue_probe(), and its result at once.
Probe probe(const Problem& problem, const DualPoint& point, const Target& target, Index count,
            const Passes& passes, RandomSource& random, const ProbeEmphasis& emphasis = {});

}  // namespace sower
