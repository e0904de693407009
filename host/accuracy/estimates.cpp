#include "host/accuracy/estimates.hpp"

#include "host/problem/cost_scale.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>

namespace sower {
namespace {

/// The residuals hold both sides' noise, and the drift holds the noise of two iterates. Each is at
/// least twice the error of nu, so this share of it still errs on the safe side.
constexpr double kShareOfNoise = 0.75;
/// Travelling mass has as far to go as it has just come, at the slowest rate. Twice, for safety.
constexpr double kWayStillToGo = 2;
/// Where columns are coupled no rate is known, so the answer may have twice its drift still to go.
/// A divergence is the square of that.
constexpr double kDriftStillToGo = 4;
/// With the factor of three that every estimate is allowed, chance does not exceed this many.
constexpr double kStandardErrorsInMean = 1.5;
/// Over epsilon times the error: below it, a bound of first order would be no better.
constexpr double kLargestHiddenRatio = 50;
/// The cost from one end of the clouds to the other, from their radii or from a few points.
constexpr double kRadiiAcross = 2;
constexpr Index kPointsAcross = 64;

}  // namespace

double error_without_drift(const Problem& problem, const Probe& seen) {
  return seen.cautious_error(problem) + seen.outlier_error;
}

double objective_error_of(const Problem& problem, const Probe& seen, double error, double rounding,
                          double hidden) {
  if (!seen.measured) return kInfinity;
  const double stiffness = problem.marginal->stiffness(problem);
  if (std::isfinite(stiffness)) hidden = std::min(hidden, stiffness * error);
  // Without a stiff prior's help, all the misplaced mass may have to cross the whole cloud.
  if (hidden > kLargestHiddenRatio * problem.epsilon * error) {
    const double across = problem.cost.has_geometry()
                              ? kRadiiAcross * cost_across(problem.cost, squared_radius_of(problem))
                              : cost_spread(problem, kPointsAcross, 0);
    hidden = std::min(hidden, std::sqrt(2 * error_without_drift(problem, seen)) * across);
  }
  const double next_sweep = (seen.rows.variance + seen.columns.variance) / 2 + seen.outlier_error;
  return hidden + problem.epsilon *
                      (next_sweep + rounding + kStandardErrorsInMean * seen.columns.standard_error);
}

double error_of_steps(const Problem& problem, const Probe& seen, const StepDrift& drift) {
  const double cautious = seen.cautious_error(problem);
  if (problem.marginal->couples_columns())
    return std::max(cautious, kDriftStillToGo * drift.divergence) + seen.outlier_error;
  // A mode that has relaxed by r since then has 1 / (exp(r) - 1) times its drift still to go.
  const double gain = problem.epsilon / problem.eta;
  const double relaxed = std::min(1.0, gain) / 2 * drift.steps;
  const double slow = drift.divergence * std::max(1.0, std::pow(std::expm1(relaxed), -2));
  // Log steps are biased in a small cluster whose points seldom meet. Its mass then stays wrong
  // without drifting, and the prior does not damp that error as it damps noise.
  const double stray = std::pow(std::max(0.0, 1 - gain), 2) * seen.stray_variance;
  // Mass on its way to a far cluster is too little for probes to meet, or to show in nu's drift.
  const double travelling = kWayStillToGo * gain * drift.travelling_mass;
  return kShareOfNoise * std::min(cautious, std::max(seen.likely_error(problem), slow)) + stray +
         seen.outlier_error + seen.unsettled_mass + travelling;
}

/// The prior damps a residual by epsilon / eta if it varies from point to point, and less if it is
/// smooth. Cells leave some of each; draws without geometry leave mostly the second.
double smooth_error_of_level(const Problem& problem, const Probe& seen) {
  const double stiffness = std::max(1.0, problem.eta / (2 * problem.epsilon));
  const double allowance = problem.cost.has_geometry() ? std::sqrt(stiffness) : stiffness;
  return std::min(seen.cautious_error(problem), allowance * seen.likely_error(problem));
}

double error_of_level(const Problem& problem, const Probe& seen, const LevelDrift& drift) {
  const double expected = drift.divergence / std::pow(drift.growth, drift.order);
  // With coupled columns even the cautious error does not bound the slow modes.
  const double second_opinion = problem.marginal->couples_columns()
                                    ? drift.divergence / drift.growth
                                    : std::min(expected, seen.cautious_error(problem));
  return std::max(smooth_error_of_level(problem, seen), second_opinion) + seen.outlier_error;
}

}  // namespace sower
