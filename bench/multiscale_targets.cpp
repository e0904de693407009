// Multiscale, tile skipping and `auto`, against dense Sinkhorn on the product problems.

#include "bench/problems/honesty.hpp"
#include "bench/timed_solves.hpp"
#include "host/compare/product_problems.hpp"
#include "host/core/text.hpp"

#include <algorithm>

namespace sower::bench {
namespace {

constexpr double kGoal = 1e-4;

void million_points(const Run& run, int dimension) {
  const auto known = usual_problem(20, dimension);
  const Timed fastest = AccuracySearch(run, known, Multiscale{}, 600).reach(kGoal).value();
  const Timed usual = timed_solve(run, known, {Multiscale{}, {.tolerance = kGoal}});
  const Projection dense = project_sinkhorn(run, known, kGoal, false);
  run.counters["seconds"] = fastest.seconds;
  run.counters["true_error"] = fastest.true_error;
  run.counters["seconds_at_tolerance"] = usual.seconds;
  run.counters["true_error_at_tolerance"] = usual.true_error;
  run.counters["sinkhorn_sweeps"] = dense.sweeps;
  run.counters["projected_dense_seconds"] = dense.seconds();
  run.counters["projected_skipping_seconds"] = project_sinkhorn(run, known, kGoal, true).seconds();
  run.counters["projected_speedup"] = dense.seconds() / fastest.seconds;
}

void growth(const Run& run) {
  const Options options{Multiscale{}, {.tolerance = kGoal}};
  const Timed small = timed_solve(run, usual_problem(20, 3), options);
  const Timed large = timed_solve(run, usual_problem(23, 3), options);
  run.counters["seconds"] = large.seconds;
  run.counters["true_error"] = large.true_error;
  run.counters["time_ratio"] = large.seconds / small.seconds;
  const auto bytes = static_cast<double>(large.peak_bytes);
  run.counters["memory_ratio"] = bytes / static_cast<double>(small.peak_bytes);
  run.counters["bytes_a_point"] = std::ldexp(bytes, -log_size(23) - 1);
}

void skipping(const Run& run) {
  const auto known = problems::product_problem(log_size(17), 2, 1e-4, 2e-4);
  const Timed sparse = timed_solve(run, known, {Sinkhorn{true}, {.tolerance = 1e-8}});
  const Timed dense = timed_solve(run, known, {Sinkhorn{false}, {.tolerance = 1e-8}});
  if (!sparse.summary.converged() || sparse.true_error > 1e-8)
    throw Error("it missed its tolerance");
  run.counters["seconds"] = sparse.seconds;
  run.counters["speedup"] = dense.seconds / sparse.seconds;
}

/// A method is stopped once it cannot be the best.
void automatic(const Run& run, int dimension) {
  for (const int log_points : {10, 12, 13, 14, 15, 16, 18}) {
    if (quick() && log_points > 10) break;
    const auto known = usual_problem(log_points, dimension);
    double worst = 0;
    for (const double tolerance : {1e-2, 1e-4, 1e-6}) {
      if (log_points >= 16 && tolerance < 1e-4 && !run.on_gpu()) continue;
      const auto seconds_by = [&](const Method& method, double cap) {
        double best = HUGE_VAL;
        for (int round = 0; round < (log_points < 15 && !quick() ? 3 : 1); ++round) {
          const Summary summary = timed_solve(run, known, {method, {tolerance, cap}}).summary;
          if (summary.converged()) best = std::min(best, summary.seconds);
        }
        return best;
      };
      const double own = seconds_by(Auto{}, 600);
      for (const Method& method : CompareOptions().methods)
        worst = std::max(worst, own / seconds_by(method, 1.5 * own));
    }
    run.counters[text("over_best_2^", log_points)] = worst;
  }
}

void honesty(const Run& run, const Method& method) {
  const std::uint64_t count = quick() ? 2 : 210;
  const std::size_t points = quick() ? 1000 : 12000;
  for (const problems::Tally& tally :
       problems::run_audit({method, false, 1000, count, points, {1e-2, 1e-3}})) {
    run.counters[text("worst_at_", tally.tolerance)] = tally.worst;
    run.counters[text("early_at_", tally.tolerance)] = tally.estimated / static_cast<double>(count);
  }
}

}  // namespace

void add_multiscale_targets() {
  for (const int dimension : {2, 3, 8, 64}) {
    add(text("million_points/d", dimension), Where::both,
        [dimension](const Run& run) { million_points(run, dimension); });
    add(text("auto/d", dimension), Where::both,
        [dimension](const Run& run) { automatic(run, dimension); });
  }
  add("growth", Where::both, growth);
  add("skipping", Where::both, skipping);
  add("honesty", Where::cpu, [](const Run& run) { honesty(run, Multiscale{}); });
  add("sgd_honesty", Where::cpu, [](const Run& run) { honesty(run, Sgd{}); });
}

}  // namespace sower::bench
