#include "host/solvers/probes.hpp"

#include "host/solvers/sinkhorn.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A residual beyond this says "hopeless" as well as any larger one, and keeps every sum finite.
constexpr double kLargestResidual = 1e6;
constexpr double kLargestLogGradient = 100;

struct SideProbe {
  Residuals residuals;
  double squared_gradient = 0;
};

/// `exact(points)` evaluates the potential in full.
template <class Exact>
SideProbe probe_side(const Cloud& cloud, const Vec& masses, const Vec& potential,
                     const Vec& emphasis, Index count, double epsilon, RandomSource& random,
                     const Exact& exact) {
  const Vec law = emphasis.empty() ? mix_with_uniform(masses, cloud.weights)
                                   : combine({{0.5, masses}, {0.5, emphasis}});
  const Sample sample = sample_points(cloud, law, count, random);
  const std::vector<double> truth = exact(sample.cloud).to_host();
  const std::vector<double> held = gather(potential, sample.picks).to_host();
  const std::vector<double> mass = gather(masses, sample.picks).to_host();
  const std::vector<double> odds = gather(law, sample.picks).to_host();
  const std::vector<double> share = sample.cloud.weights.to_host();

  SideProbe result;
  double total = 0;
  double squares = 0;
  double sum = 0;
  for (std::size_t k = 0; k < truth.size(); ++k) {
    if (mass[k] == 0) continue;
    const double weight = share[k] * mass[k] / odds[k];
    const double gap = (held[k] - truth[k]) / epsilon;
    const double residual =
        std::isnan(gap) ? kLargestResidual : std::clamp(gap, -kLargestResidual, kLargestResidual);
    const double gradient = std::expm1(std::min(residual, kLargestLogGradient));
    result.squared_gradient += weight * mass[k] * gradient * gradient;
    if (weight == 0) continue;
    // Welford's update, since the mean can dwarf the spread.
    total += weight;
    const double before = residual - sum;
    sum += weight / total * before;
    squares += weight * before * (residual - sum);
  }
  result.residuals = {sum, total > 0 ? squares / total : kLargestResidual};
  return result;
}

/// A sample can miss all of a point's allowed pairs. Such a point starts where the others do.
void fill_gaps(Vec& potential, const Vec& weights) {
  Vec finite = potential.clone();
  replace_non_finite(finite, 0);
  replace_non_finite(potential, weighted_sum(weights, finite));
}

}  // namespace

double Probe::cautious_error(const Problem& problem) const {
  const double spread = std::sqrt(rows.variance) + std::sqrt(columns.variance);
  const double gain = std::max(1.0, problem.epsilon / problem.eta);
  return gain * gain * spread * spread / 2;
}

double Probe::likely_error(const Problem& problem) const {
  if (problem.is_transport()) return cautious_error(problem);
  const double gain = problem.epsilon / problem.eta;
  return gain * gain * (rows.variance + columns.variance) / 2;
}

Probe probe(const Problem& problem, const DualPoint& point, const Target& target, Index count,
            const Passes& passes, RandomSource& random, const ProbeEmphasis& emphasis) {
  const Cloud& source = problem.source;
  const Cloud& support = problem.support;
  const double epsilon = problem.epsilon;
  const SideProbe rows = probe_side(
      source, source.weights, point.a, emphasis.rows, count, epsilon, random, [&](const Cloud& at) {
        return passes.onto_source(at, support,
                                  with_weights(target.log_weights, point.psi, epsilon));
      });
  const SideProbe columns = probe_side(
      support, target.weights, point.psi, emphasis.columns, count, epsilon, random,
      [&](const Cloud& at) {
        return passes.onto_support(at, source, with_weights(source.log_weights, point.a, epsilon));
      });
  // H(a) takes the exact psi, which is the given one less epsilon times the column residuals.
  const double objective =
      weighted_sum(source.weights, point.a) + target.value - epsilon * columns.residuals.mean;
  return {rows.residuals, columns.residuals, objective,
          std::sqrt(rows.squared_gradient + columns.squared_gradient)};
}

DualPoint sketch_sweep(const Problem& problem, const Vec& start, Index count, const Passes& passes,
                       RandomSource& random) {
  const Cloud& source = problem.source;
  const Cloud& support = problem.support;
  const auto potential_of = [&](const Sample& sample, const Vec& potential) {
    return with_weights(sample.cloud.log_weights, gather(potential, sample.picks), problem.epsilon);
  };
  DualPoint point;
  const Sample columns = sample_points(support, target_of(problem, start).weights, count, random);
  point.a = passes.onto_source(source, columns.cloud, potential_of(columns, start));
  fill_gaps(point.a, source.weights);
  const Sample rows = sample_points(source, source.weights, count, random);
  point.psi = passes.onto_support(support, rows.cloud, potential_of(rows, point.a));
  fill_gaps(point.psi, support.weights);
  return point;
}

Fit salvage(const Problem& problem, const SolverSettings& settings, const Vec& start,
            Monitor& monitor) {
  constexpr Index kDraws = 32;
  monitor.wind_down();
  const Arithmetic arithmetic = first_arithmetic(problem, settings.precision);
  const Passes passes(problem, {problem.epsilon, arithmetic, 1e-3, false}, monitor);
  RandomSource random{settings.seed};
  Fit fit;
  fit.point = sketch_sweep(
      problem, start.empty() ? filled(problem.backend(), problem.support.count, 0) : start.clone(),
      kDraws, passes, random);
  const Probe seen =
      probe(problem, fit.point, target_of(problem, fit.point.psi), kDraws, passes, random);
  fit.objective = seen.objective;
  fit.error = seen.cautious_error(problem);
  fit.gradient_norm = seen.gradient_norm;
  fit.precision = precision_of(arithmetic);
  return fit;
}

}  // namespace sower
