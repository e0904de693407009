#include "host/solvers/sinkhorn/epsilon_scaling.hpp"

#include "host/marginals/marginal.hpp"
#include "host/problem/cost_scale.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of eta to epsilon. Below it, Anderson alone needs few sweeps.
constexpr double kStiffRatio = 50;
/// Of the cost's range to epsilon. Below it, the potentials have not far to go.
constexpr double kLeastRangeToScale = 200;
/// The default epsilon stays below this.
constexpr double kLeastSharpRange = 500;
/// The points a side that the range is taken from.
constexpr Index kPointsForRange = 32;
/// The first stage is at most these parts of eta and of the range, where sweeps are still quick.
constexpr double kFirstShareOfEta = 1.0 / 4;
constexpr double kFirstShareOfRange = 1.0 / 16;
constexpr double kStageFactor = 0.5;
constexpr double kCorrectedStageFactor = 0.25;
/// A stage this near the problem's epsilon is not worth its own sweeps.
constexpr double kNearestStage = 1.2;
/// A stage is only a start for the next, and need not be solved closely.
constexpr double kStageResidual = 1e-3;
/// Before the correction that ends it.
constexpr double kCorrectedStageResidual = 3e-2;
constexpr Index kMostStageSweeps = 30;

}  // namespace

bool is_stiff(const Problem& problem, double epsilon) {
  return problem.marginal->stiffness(problem) >= kStiffRatio * epsilon;
}

FirstStage first_stage(const Problem& problem) {
  if (!is_stiff(problem, problem.epsilon)) return {problem.epsilon};
  const double range = cost_spread(problem, kPointsForRange, 0);
  if (range < kLeastRangeToScale * problem.epsilon) return {problem.epsilon};
  return {
      std::min(kFirstShareOfEta * problem.marginal->stiffness(problem), kFirstShareOfRange * range),
      std::min(range, problem.marginal->stiffness(problem)) >= kLeastSharpRange * problem.epsilon};
}

double stage_for_start(const Problem& problem, double error) {
  // Such a marginal's error is a loose bound, which says little of the potentials.
  if (problem.marginal->couples_columns()) return problem.epsilon;
  // An error is about the mean square of the potentials', in epsilons. Measured on a CPU.
  constexpr double kEpsilonsOff = 16;
  const double factor = std::sqrt(error) / kEpsilonsOff;
  return problem.epsilon * (factor * kStageFactor > 1 ? factor : 1);
}

double stage_residual(bool corrected) {
  return corrected ? kCorrectedStageResidual : kStageResidual;
}

bool stage_is_over(double residual, Index sweeps, bool corrected) {
  return residual <= stage_residual(corrected) || sweeps >= kMostStageSweeps;
}

double next_epsilon(const Problem& problem, double epsilon, bool corrected) {
  const double next = (corrected ? kCorrectedStageFactor : kStageFactor) * epsilon;
  return next < kNearestStage * problem.epsilon ? problem.epsilon : next;
}

}  // namespace sower
