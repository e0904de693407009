#include "host/accuracy/sketch.hpp"

#include "host/accuracy/estimates.hpp"

namespace sower {
namespace {

Vec potential_of(const Problem& problem, const Sample& sample, const Vec& potential) {
  return with_weights(sample.cloud.log_weights, gather(potential, sample.picks), problem.epsilon);
}

}  // namespace

void fill_gaps(Vec& potential, const Vec& weights) {
  Vec finite = potential.clone();
  replace_non_finite(finite, 0);
  const Deferred<double> mean = queue_weighted_sum(weights, finite);
  potential.backend().for_each(potential.size(),
                               kernels::FillGaps{potential.data(), mean.on_device()});
}

Vec sketch_rows(const Problem& problem, const Vec& psi, Index count, const Passes& passes,
                RandomSource& random) {
  const Cloud& source = problem.source;
  const Sample columns = sample_points(problem.support, Target(problem, psi).weights,
                                       count * source.group_count(), random);
  Vec a = passes.onto_source(source, columns.cloud, potential_of(problem, columns, psi)).values;
  fill_gaps(a, source.weights);
  return a;
}

Vec sketch_columns(const Problem& problem, const Vec& a, const Vec& law, Index count,
                   const Passes& passes, RandomSource& random) {
  const Cloud& source = problem.source;
  const Sample rows = sample_points(source, law, count * source.group_count(), random);
  Vec psi = passes.onto_support(problem.support, rows.cloud, potential_of(problem, rows, a)).values;
  fill_gaps(psi, problem.support.weights);
  return psi;
}

DualPoint sketch_sweep(const Problem& problem, const Vec& start, Index count, const Passes& passes,
                       RandomSource& random) {
  Vec a = sketch_rows(problem, start, count, passes, random);
  Vec psi = sketch_columns(problem, a, SourceMarginal(problem, a).weights(), count, passes, random);
  return {std::move(a), std::move(psi)};
}

Fit sketched_fit(const Problem& problem, Arithmetic arithmetic, std::uint64_t seed,
                 const Vec& start, Monitor& monitor) {
  // Few, since the solve has been told to stop.
  constexpr Index kDraws = 32;
  // Far below the noise of so few draws.
  constexpr double kSlack = 1e-3;
  monitor.stop_polling();
  const Passes passes(problem, {problem.epsilon, arithmetic, kSlack, false}, monitor);
  RandomSource random{seed};
  Fit fit;
  fit.point = sketch_sweep(
      problem, start.empty() ? filled(problem.backend(), problem.support.count, 0) : start.clone(),
      kDraws, passes, random);
  const Probe seen =
      probe(problem, fit.point, Target(problem, fit.point.psi), kDraws, passes, random);
  fit.objective = seen.objective;
  fit.error = error_without_drift(problem, seen);
  fit.objective_error =
      objective_error_of(problem, seen, fit.error, passes.expected_error(std::abs(seen.objective)));
  fit.gradient_norm = seen.gradient_norm;
  fit.measured = seen.measured;
  return fit;
}

}  // namespace sower
