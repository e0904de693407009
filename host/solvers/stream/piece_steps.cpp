#include "host/solvers/stream/piece_steps.hpp"

#include "host/problem/extent.hpp"
#include "host/solvers/sinkhorn/sinkhorn.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Of a piece's largest cost to epsilon. Floats round an exponent this large by a few hundredths.
constexpr double kLargestCostForFloats = 1e5;

PassSettings piece_settings(const Problem& problem, const SolverSettings& settings,
                            Arithmetic arithmetic) {
  return {problem.epsilon, arithmetic, problem.marginal->slack_for(problem, settings.tolerance),
          false};
}

}  // namespace

PieceSteps::PieceSteps(const Problem& problem, const SolverSettings& settings,
                       Arithmetic arithmetic, Monitor& monitor)
    : problem_(problem),
      precision_(settings.precision),
      monitor_(monitor),
      passes_(problem, piece_settings(problem, settings, arithmetic), monitor),
      in_doubles_(problem, piece_settings(problem, settings, Arithmetic::f64), monitor) {}

Vec PieceSteps::first_iterate(const Vec& start) const {
  if (!start.empty()) return start.clone();
  // One piece's answer is no nearer than this to the whole source's.
  constexpr double kTolerance = 1e-3;
  constexpr Index kMostSweeps = 100;
  SinkhornIteration sweeps(problem_, {.tolerance = kTolerance, .precision = precision_}, {},
                           monitor_, {.counts_iterations = false});
  Driver(sweeps, kTolerance, monitor_, {.steps = kMostSweeps}).finish();
  return sweeps.best().exists() ? sweeps.take_best().point.psi : sweeps.iterate();
}

void PieceSteps::count_points(const Cloud& piece) const {
  monitor_.count_samples(piece.count);
  monitor_.count_pairs(piece.count);
}

const Passes& PieceSteps::passes_for(const Cloud& piece) const {
  const bool far =
      cost_across(problem_.cost, piece.squared_reach) > kLargestCostForFloats * problem_.epsilon;
  return far ? in_doubles_ : passes_;
}

PieceSteps::PiecePlan PieceSteps::plan_of(const Cloud& piece, const Vec& psi,
                                          const Vec& log_nu) const {
  const double epsilon = problem_.epsilon;
  RoundTrip done = passes_for(piece).round_trip(piece, {log_nu, psi, epsilon});
  Vec log_marginal = combine({{1, log_nu}, {1 / epsilon, psi}, {-1 / epsilon, done.psi}});
  return {std::move(done.a), std::move(done.psi), std::move(log_marginal)};
}

/// The step is at most half of what would overshoot, and falls like sgd's: as one over the mass
/// seen, or as its root where the prior is stiff.
Vec PieceSteps::step(const Cloud& piece, const Vec& start, double share) const {
  const double epsilon = problem_.epsilon;
  const double stiffness = problem_.eta / epsilon;
  const double g = std::min(
      {std::min(1.0, stiffness) / 2, 2 * std::max(1.0, stiffness) * share, std::sqrt(share)});
  const Target target(problem_, start);
  const Vec psi = combine({{1, start}}, -target.mean());
  const Vec exact = plan_of(piece, psi, target.log_weights).psi;
  // For eta < epsilon the mean is taken in nu. In the plan's sums it would raise a point's nu by a
  // power of the ratio, and one draw from a rare cluster would bring all the mass there.
  const double scale = std::min(epsilon, problem_.eta);
  const double part = g * epsilon / scale;
  const Vec ratio = combine({{1 / epsilon, psi}, {-1 / epsilon, exact}}, std::log(part));
  return combine(
      {{1, psi},
       {-scale, log_add(filled(problem_.backend(), psi.size(), std::log1p(-part)), ratio)}});
}

Fit PieceSteps::unmeasured_fit(Vec psi) const {
  monitor_.stop_polling();
  const Cloud& piece = problem_.source;
  const Target target(problem_, psi);
  Vec a = passes_.onto_source(piece, problem_.support, {target.log_weights, psi, problem_.epsilon})
              .values;
  const double objective = weighted_sum(piece.weights, a) + target.value();
  return {.point = {std::move(a), std::move(psi)},
          .objective = objective,
          .error = kInfinity,
          .gradient_norm = kInfinity,
          .measured = false};
}

}  // namespace sower
