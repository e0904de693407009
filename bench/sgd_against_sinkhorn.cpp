// The races of `sower compare`, on one device.

#include "bench/timed_solves.hpp"
#include "host/compare/race.hpp"
#include "host/core/text.hpp"

namespace sower::bench {
namespace {

/// sgd with nothing set but the tolerance. It is scored as it runs, with its clock stopped.
void sgd_million_points(const Run& run, int dimension) {
  const double goal = quick() ? 0.03 : 1e-4;
  const auto known = usual_problem(20, dimension);
  const Options options{Sgd{}, {.tolerance = goal}};
  if (run.on_gpu()) scored_run(known, options, run.backend());  // loads the kernels
  const std::shared_ptr<kernels::Backend> backend = run.backend();
  const ComparedRun sgd = race_to(goal, known, options, backend);
  const CurvePoint* reached = first_within(sgd, goal);
  if (reached == nullptr) throw Error(text("it ended at ", sgd.curve.back().true_error));
  const Projection dense = project_sinkhorn(run, known, goal, false);
  const auto points = static_cast<double>(sgd.points);
  const double rate = static_cast<double>(reached->pair_evaluations) / reached->seconds;
  run.counters["seconds"] = reached->seconds;
  run.counters["seconds_at_tolerance"] = sgd.summary.seconds;
  run.counters["true_error_at_tolerance"] = sgd.curve.back().true_error;
  run.counters["projected_dense_seconds"] = dense.seconds();
  run.counters["projected_speedup"] = dense.seconds() / reached->seconds;
  run.counters["projected_speedup_at_tolerance"] = dense.seconds() / sgd.summary.seconds;
  run.counters["pairs_per_second"] = rate;
  run.counters["share_of_dense_rate"] = rate * dense.sweep_seconds / (2 * points * points);
  // The inputs are the device's copy of the points, in doubles.
  run.counters["bytes_a_point"] = static_cast<double>(backend->peak_bytes()) / (2 * points) -
                                  static_cast<double>(dimension * sizeof(double));
}

void error_against_time(const Run& run, int log_points) {
  const auto known = usual_problem(log_points, 3);
  const Stop stop{.tolerance = 1e-6, .max_seconds = quick() ? 0.05 : run.on_gpu() ? 1 : 10};
  for (const Method& method : CompareOptions().methods) {
    const ComparedRun found = scored_run(known, {method, stop}, run.backend());
    // One for each doubling of the time.
    for (const CurvePoint& point : found.curve) {
      const int octave = std::ilogb(point.seconds);
      run.counters[text(found.method, "_error_at_2^", octave)] = point.true_error;
      run.counters[text(found.method, "_seconds_at_2^", octave)] = point.seconds;
    }
  }
}

}  // namespace

void add_sgd_against_sinkhorn() {
  for (const int dimension : {3, 8, 64}) {
    add(text("sgd_million_points/d", dimension), Where::both,
        [dimension](const Run& run) { sgd_million_points(run, dimension); });
  }
  for (int log_points = log_size(12); log_points <= log_size(22); log_points += 2) {
    add(text("error_against_time/2^", log_points), Where::both,
        [log_points](const Run& run) { error_against_time(run, log_points); });
  }
}

}  // namespace sower::bench
