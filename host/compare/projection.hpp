#pragma once

// How long Sinkhorn would take, where that is too long to wait for.

#include "host/compare/known_problem.hpp"
#include "kernels/backend.hpp"

namespace sower {

/// A problem with its answer, and the sweeps after which Sinkhorn was within a goal of it.
struct SweepCount {
  problems::KnownProblem known;
  std::int64_t sweeps = 0;
};

SweepCount count_sweeps(const std::string& name, const EstimateProblem& problem,
                        const problems::Proof& proof, double goal);

/// The same count for a made problem, from one of its kind that is small enough to solve: it does
/// not grow with the points.
std::int64_t sweeps_for_made_problem(std::size_t points, int dimension, double epsilon, double eta,
                                     const problems::Proof& proof, double goal);

/// The time of one sweep, from blocks of its rows that take about `seconds` in all. `summary` has
/// the epsilon, eta, tolerance and precision.
double projected_sweep_seconds(kernels::Backend& backend, const EstimateProblem& problem,
                               const Summary& summary, bool skip_tiles, double seconds);

}  // namespace sower
