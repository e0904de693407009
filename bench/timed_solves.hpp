#pragma once

#include "bench/harness.hpp"

namespace sower::bench {

struct Timed {
  double seconds = 0;
  /// KL(nu* | nu)
  double true_error = HUGE_VAL;
  Summary summary{};
  std::size_t peak_bytes = 0;
};

Timed timed_solve(const Run& run, const problems::KnownProblem& known, Options options);

/// The fastest solve found whose true error is at most `goal`. The tolerance starts loose and
/// halves, so that a method pays for its accuracy and not for its caution.
Timed time_to_true_error(const Run& run, const problems::KnownProblem& known, const Method& method,
                         double goal);

/// How many sweeps accelerated Sinkhorn takes to a true error of `goal`.
std::int64_t sweeps_to_true_error(const Run& run, const problems::KnownProblem& known, double goal);

/// The time of one sweep in floats, from the rate of a run that is stopped after `seconds`.
double projected_sweep_seconds(const Run& run, const problems::KnownProblem& known, bool skip_tiles,
                               double seconds);

}  // namespace sower::bench
