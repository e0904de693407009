#pragma once

// sgd's measurements of a pair of potentials. Some points of each side meet two independent batches
// of partners that take no step, or the whole other side where that is no dearer.

#include "host/accuracy/probes.hpp"
#include "host/solvers/sgd/stepper.hpp"

namespace sower {

struct SgdProbing {
  const Problem& problem;
  const Passes& passes;
  Stepper& stepper;
  RandomSource& random;
  /// What a repeat with more picks may take.
  Index spare_pairs = 0;
};

struct SgdProbe {
  /// With the gradient norm from the stepper's periodic reduction.
  Probe seen;
  /// Whether each point met the whole other side.
  bool exact = false;
};

/// The pairs that a measurement takes, unless it has to be repeated.
Index pairs_to_probe(const Problem& problem, Index pairs_seen);

/// `pairs_seen` went into `point`, and says how many partners will tell its residuals from noise.
/// `earlier` may be empty; the points that have moved most since are looked at most.
SgdProbe probe_sgd(const SgdProbing& with, const DualPoint& point, const DualPoint& earlier,
                   Index pairs_seen);

}  // namespace sower
