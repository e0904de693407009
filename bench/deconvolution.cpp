// Newton's method against EM, both on our kernels.

#include "bench/harness.hpp"
#include "host/intake/intake.hpp"
#include "host/marginals/dual.hpp"
#include "host/softmin/passes.hpp"

#include <algorithm>

namespace sower::bench {
namespace {

constexpr double kGap = 1e-6;

Measure grid_of(int count, std::vector<double> weights = {}) {
  std::vector<double> points(count);
  for (int j = 0; j < count; ++j) points[j] = -8 + 16 * (j + 0.5) / count;
  return {{std::move(points), 1}, weights.empty() ? Weights() : Weights(std::move(weights))};
}

/// Returns the steps taken, and stops early at the gap.
Index run_em(const Run& run, const Measure& data, Arithmetic arithmetic, Index most_steps) {
  const std::unique_ptr<Backend> backend = run.backend();
  const Intake intake = take_in(*backend, {Task::estimate, {data}, grid_of(300)});
  constexpr double kEpsilon = 2;
  Monitor monitor;
  const Passes passes(intake.problem, {kEpsilon, arithmetic, 1e-8, false}, monitor);
  Vec potential = combine({{kEpsilon, intake.problem.support.log_weights}});
  for (Index step = 1; step < most_steps; ++step) {
    const Vec minus_log_k = passes.round_trip(intake.problem.source, potential).psi;
    if (largest(combine({{-1 / kEpsilon, minus_log_k}})) <= kGap) return step;
    potential = combine({{1, potential}, {-1, minus_log_k}});
  }
  return most_steps;
}

/// EM's time is projected: its steps on the data in 1,000 bins, times a step's time in floats.
void against_em(const Run& run) {
  problems::Random random(1);
  std::vector<double> points(quick() ? 1000 : 1000000);
  std::vector<double> bins(1000);
  for (double& point : points) {
    point = (random.uniform() < 0.4 ? -1 : 1) + 0.45 * random.normal() + random.normal();
    ++bins[static_cast<std::size_t>(std::clamp((point + 8) / 16 * 1000, 0.0, 999.0))];
  }
  const Measure data{{std::move(points), 1}};
  const Summary newton =
      deconvolve({data, 1.0, grid_of(300)}, {.stop = {.tolerance = kGap}, .device = run.device})
          .summary();
  if (!newton.converged()) throw Error("the deconvolution did not converge");
  const auto steps =
      static_cast<double>(run_em(run, grid_of(1000, bins), Arithmetic::f64, quick() ? 10 : 100000));
  const double step = best_seconds(1, {[&] { run_em(run, data, Arithmetic::f32, 21); }})[0] / 20;
  run.counters["seconds"] = newton.seconds;
  run.counters["em_steps"] = steps;
  run.counters["projected_speedup"] = steps * step / newton.seconds;
}

}  // namespace

void add_deconvolution() { add("deconvolution", Where::both, against_em); }

}  // namespace sower::bench
