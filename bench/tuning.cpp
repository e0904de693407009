// Sweeps of the constants that need no new build. Each counter is a time over that of the default.

#include "bench/loaded_problem.hpp"
#include "host/compare/product_problems.hpp"
#include "host/compare/race.hpp"
#include "host/core/text.hpp"

namespace sower::bench {
namespace {

using kernels::LaunchTuning;

struct Sweep {
  const char* name;
  Index LaunchTuning::* constant;
  /// Of the work that it shapes: 0 for a dense pass.
  Index block;
  int log_points;
  /// The first point's, in points.
  double share = 0;
};

/// From an eighth of the default to eight times it.
void sweep_launches(const Run& run, const Sweep& sweep, int dimension) {
  const Index points = Index{1} << log_size(sweep.log_points);
  const Clouds clouds =
      make_clouds(points, dimension, std::max(1.0, sweep.share * static_cast<double>(points)));
  const auto seconds_with = [&](const LaunchTuning& tuning) {
    Loaded loaded(run.backend(0, tuning), clouds.source, clouds.support,
                  problems::usual_epsilon(dimension));
    const Index samples = (quick() ? 1 : 16) * points;
    return best_seconds(
        5, {sweep.block > 0 ? loaded.steps(samples, points, sweep.block) : loaded.pass()})[0];
  };
  const double usual = run.counters["seconds"] = seconds_with({});
  for (const Index eighths : {1, 2, 4, 16, 32, 64}) {
    LaunchTuning tuning;
    Index& value = tuning.*sweep.constant;
    value = value * eighths / 8;
    run.counters[text("at_", value)] = seconds_with(tuning) / usual;
  }
}

/// Whole solves, to a true error.
void sweep_sgd(const Run& run, int dimension) {
  const double goal = quick() ? 0.1 : 1e-4;
  const double epsilon = problems::usual_epsilon(dimension);
  const int log_points = log_size(run.on_gpu() ? 20 : 16);
  const auto known = problems::product_problem(log_points, dimension, epsilon, 2 * epsilon);
  // One that misses the goal is projected, as if its error fell like 1 / time.
  const auto seconds_with = [&](const Sgd& sgd) {
    const Stop stop{.tolerance = goal, .max_seconds = quick() ? 0.05 : 3};
    const ComparedRun found = scored_run(known, {sgd, stop}, run.backend());
    const CurvePoint* reached = first_within(found, goal);
    return reached != nullptr ? reached->seconds
                              : found.summary.seconds * found.curve.back().true_error / goal;
  };
  seconds_with({});  // loads the kernels
  const double usual = run.counters["seconds"] = seconds_with({});
  for (const Index block : {32, 128, 256, 512, 1024, 2048})
    run.counters[text("block_", block)] = seconds_with({.block = block}) / usual;
  for (const int log_batch : {log_points - 2, log_points + 1, log_points + 2}) {
    run.counters[text("batch_2^", log_batch)] =
        seconds_with({.batch_size = Index{1} << log_batch}) / usual;
  }
  for (const double scale : {3, 12})
    run.counters[text("step_scale_", scale)] = seconds_with({.step_scale = scale}) / usual;
}

}  // namespace

void add_tuning() {
  for (const int dimension : {3, 64}) {
    for (const Sweep& sweep :
         {Sweep{"crossing_threads", &LaunchTuning::crossing_threads_per_multiprocessor, 512, 20},
          {"pass_blocks", &LaunchTuning::pass_blocks_per_multiprocessor, 0, 17},
          {"most_slices", &LaunchTuning::most_slices, 0, 13},
          {"sample_threads", &LaunchTuning::sample_threads_per_multiprocessor, 1, 20},
          {"crowding", &LaunchTuning::crowding, 128, 20, 2e-5}}) {
      add(text("tuning/launch/", sweep.name, "/d", dimension), Where::gpu,
          [=](const Run& run) { sweep_launches(run, sweep, dimension); });
    }
    add(text("tuning/sgd/d", dimension), Where::both,
        [dimension](const Run& run) { sweep_sgd(run, dimension); });
  }
}

}  // namespace sower::bench
