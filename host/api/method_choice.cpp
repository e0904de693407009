#include "host/api/method_choice.hpp"

#include "host/accuracy/partners.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"
#include "host/solvers/sinkhorn/epsilon_scaling.hpp"

#include <Eigen/Core>

#include <algorithm>

namespace sower {
namespace {

/// The participation ratio of the cloud's covariance S, (tr S)^2 / tr S^2, from a sample: d for a
/// round cloud, and about the number of directions that clusters or a manifold span.
double effective_dimension(const Cloud& cloud) {
  constexpr Index kPoints = 128;
  RandomSource random;
  const Cloud sample = sample_points(cloud, cloud.weights, kPoints, random).cloud;
  const std::vector<double> values = sample.points.to_host();
  const Eigen::Map<const Eigen::MatrixXd> points(values.data(), sample.dimension, sample.count);
  const Eigen::MatrixXd centred = points.colwise() - points.rowwise().mean();
  const Eigen::MatrixXd products = centred.transpose() * centred;
  const auto count = static_cast<double>(sample.count);
  // The product of two independent points has the mean square tr S^2.
  const double mean_square =
      (products.squaredNorm() - products.diagonal().squaredNorm()) / (count * (count - 1));
  const double trace = products.trace() / count;
  return mean_square > 0 ? trace * trace / mean_square : 0;
}

/// Measured on a CPU: in many dimensions, sgd is first where it needs from a part of a pass's
/// pairs to two passes'. With fewer, multiscale's levels stay small; with more, a few sweeps are
/// quicker. On a cloud that fills few of its dimensions, a level's cells beat samples.
bool sampling_is_fastest(const Problem& problem, const Options& options, double tolerance,
                         double partners) {
  constexpr int kFewestDimensions = 32;
  constexpr double kFewestFilledDimensions = 24;
  // Below this many a side, the start and the checks cost as much as sweeps.
  constexpr Index kFewestPoints = 10000;
  // Of one pair's term in a row's sum. Above it, sgd stalls before it meets every partner.
  constexpr double kLargestVariance = 20;
  constexpr double kLargestEtaOverEpsilon = 3;
  constexpr double kFewestPasses = 0.15;
  constexpr double kMostPasses = 2.2;
  // The pairs that a point needs, over its variance in nu from one pair and the tolerance.
  constexpr double kPairsPerVariance = 0.67;
  // Each of these means something else to sgd, or is better served by sweeps.
  const bool for_sweeps = options.certify || options.warm_start || options.stop.max_iterations ||
                          options.stop.max_samples || options.precision == Precision::f64;
  if (for_sweeps || problem.marginal->judges_plan() || problem.cost.kind != CostKind::squared ||
      problem.cost.dimension < kFewestDimensions || problem.eta < problem.epsilon ||
      problem.eta > kLargestEtaOverEpsilon * problem.epsilon || !fits_floats(problem)) {
    return false;
  }
  const Index points = std::min(problem.rows(), problem.columns());
  const double variance = static_cast<double>(problem.columns()) / partners;
  const double gain = problem.epsilon / problem.eta;
  const double passes =
      kPairsPerVariance * gain * gain * variance / tolerance / static_cast<double>(points);
  return points >= kFewestPoints && variance <= kLargestVariance && passes >= kFewestPasses &&
         passes <= kMostPasses && effective_dimension(problem.support) >= kFewestFilledDimensions;
}

/// A level stands for the plan only where each row has several of its cells for partners. So its
/// price falls as the partners multiply, while that of sweeps falls on a grid. Measured on a CPU.
bool sweeps_beat_levels(const Problem& problem, const PassSettings& pass, double tolerance,
                        double partners, Monitor& monitor) {
  const bool stiff = is_stiff(problem, problem.epsilon);
  if (stiff) {
    // Levels bring the potentials most of their way, which is worth much if that is long.
    constexpr double kFewPartners = 4;
    const FirstStage first = first_stage(problem);
    if (first.is_sharp) return false;
    if (partners < kFewPartners) return first.epsilon == problem.epsilon;
  }
  // To sort, cut and probe a point, in pairs of a dense pass.
  constexpr double kWorkOfLevelsPerPoint = 8000;
  // Dense sweeps times partners, at this tolerance and eta = 2 epsilon.
  constexpr double kSweepsTimesPartners = 200;
  constexpr double kUsualTolerance = 1e-4;
  constexpr double kSweepsPerDigit = 0.75;
  const kernels::Capabilities device = problem.backend().capabilities();
  constexpr double kSlownessOfStiff = 3;
  const double slowness =
      stiff
          ? kSlownessOfStiff
          : std::sqrt(std::max(1.0, problem.marginal->stiffness(problem) / (2 * problem.epsilon)));
  const double sweeps = std::max(2.0, kSweepsPerDigit * -std::log10(tolerance)) * slowness;
  const double dense_sweep = 2 * static_cast<double>(pairs_per_pass(problem)) *
                             device.pair_seconds(problem.cost.dimension);
  const double levels =
      kWorkOfLevelsPerPoint * static_cast<double>(problem.points()) / device.pairs_per_second +
      dense_sweep * kSweepsTimesPartners / (partners * (stiff ? 1 : slowness * slowness)) *
          std::sqrt(kUsualTolerance / tolerance);
  return sweeps * Passes(problem, pass, monitor).expected_seconds() < levels;
}

}  // namespace

/// Multiscale ends as warm-started Sinkhorn when its levels cannot reach the tolerance, so choosing
/// it wrongly costs only its first levels.
Method method_by_size(const Problem& problem, const Method& asked, double tolerance) {
  const auto* automatic = std::get_if<Auto>(&asked);
  if (automatic == nullptr) return asked;
  // Its solves are always proven, and a sample of it is no good start.
  if (problem.cost.kind == CostKind::matrix) return Sinkhorn{};
  // A level costs at least its cells and probes for every point, and its set-up about as much.
  const double pairs_per_point =
      static_cast<double>(pairs_per_pass(problem)) / static_cast<double>(problem.points());
  // Measured on a CPU. Levels cannot finish a tight tolerance, and are then only a warm start.
  constexpr double kTightTolerance = 1e-6;
  constexpr double kPairsToFinish = 2048;
  constexpr double kPairsToWarmStart = 8192;
  // An estimate: a GPU's pairs are that much cheaper beside its launches.
  constexpr double kGpuFactor = 16;
  const double needed = tolerance >= kTightTolerance ? kPairsToFinish : kPairsToWarmStart;
  const bool gpu = problem.backend().capabilities().gpu;
  if (pairs_per_point < (gpu ? kGpuFactor : 1) * needed) return Sinkhorn{};
  return Multiscale{automatic->seed};
}

Method choose_method(const Problem& problem, const Options& options, const SolverSettings& settings,
                     Monitor& monitor) {
  const double tolerance = settings.tolerance;
  const Method by_size = method_by_size(problem, options.method, tolerance);
  // A rank sees only its own rows, and coupled columns make psi = 0 a poor guess at the plan.
  if (!std::holds_alternative<Auto>(options.method) ||
      !std::holds_alternative<Multiscale>(by_size) || problem.ranks.several() ||
      problem.marginal->couples_columns() || problem.eta == 0) {
    return by_size;
  }
  const PassSettings pass{problem.epsilon, fits_floats(problem) ? Arithmetic::f32 : Arithmetic::f64,
                          problem.marginal->slack_for(problem, tolerance)};
  const double partners =
      count_partners(problem, filled(problem.backend(), problem.support.count, 0), pass, monitor);
  if (!problem.backend().capabilities().gpu &&
      sampling_is_fastest(problem, options, tolerance, partners)) {
    return Sgd{.seed = settings.seed};
  }
  return sweeps_beat_levels(problem, pass, tolerance, partners, monitor) ? Sinkhorn{} : by_size;
}

}  // namespace sower
