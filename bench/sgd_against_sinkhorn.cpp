// The true error that each method reaches in a given time, on one device.

#include "bench/problems/product_problems.hpp"
#include "bench/timed_solves.hpp"
#include "host/text.hpp"

namespace sower::bench {
namespace {

/// A method that is stopped takes a moment more to return a result, so each error has its time.
void error_against_time(const Run& run, int log_points) {
  const auto known = problems::product_problem(log_points, 3, 0.01, 0.02);
  for (const auto& [name, method] : every_method()) {
    for (const double share : {0.01, 0.1, 1.0}) {
      const double cap = share * (quick() ? 0.05 : run.on_gpu() ? 1 : 10);
      const Timed timed =
          timed_solve(run, known, {method, {.tolerance = 1e-10, .max_seconds = cap}});
      run.counters[text(name, "_error_at_", cap)] = timed.true_error;
      run.counters[text(name, "_seconds_at_", cap)] = timed.seconds;
    }
  }
}

}  // namespace

void add_sgd_against_sinkhorn() {
  for (int log_points = log_size(12); log_points <= log_size(22); log_points += 2) {
    add(text("error_against_time/2^", log_points), Where::both,
        [log_points](const Run& run) { error_against_time(run, log_points); });
  }
}

}  // namespace sower::bench
