#pragma once

// The errors of the methods that cannot afford a sweep: from their probes, and from how far their
// answer has drifted. See docs/methods.md.

#include "host/accuracy/probes.hpp"

namespace sower {

/// For a first result, which has nothing to have drifted from.
double error_without_drift(const Problem& problem, const Probe& seen);

/// How far the objective that the probes saw may be from the minimum, for an answer with that
/// error. `rounding` is a round trip's, over epsilon. `hidden` is what else is known to cap the
/// part that the residuals do not show.
double objective_error_of(const Problem& problem, const Probe& seen, double error, double rounding,
                          double hidden = kInfinity);

/// Over the last half of sgd's work.
struct StepDrift {
  /// KL(w | w at half the work)
  double divergence = 0;
  /// The mean excess of the rows' moves over epsilon, in units of it.
  double travelling_mass = 0;
  /// The sum of a point's steps.
  double steps = 0;
};

double error_of_steps(const Problem& problem, const Probe& seen, const StepDrift& drift);

/// The part of a level's error that more cells reduce.
double smooth_error_of_level(const Problem& problem, const Probe& seen);

/// From the level before, whose error it is.
struct LevelDrift {
  double divergence = 0;
  /// Of the cells; and the power of that by which the error is expected to fall.
  double growth = 1;
  double order = 1;
};

double error_of_level(const Problem& problem, const Probe& seen, const LevelDrift& drift);

}  // namespace sower
