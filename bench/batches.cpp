// A batch of small problems against a loop of single solves, on one device.

#include "bench/harness.hpp"

namespace sower::bench {
namespace {

void batch_against_loop(const Run& run) {
  constexpr double kEpsilon = 0.01;
  problems::Random random(1);
  const auto square = [&random] {
    std::vector<double> points(quick() ? 2 * 4 : 2 * 64);
    for (double& coordinate : points) coordinate = random.uniform();
    return Measure{{std::move(points), 2}};
  };
  std::vector<TransportProblem> members(quick() ? 2 : 1000);
  for (TransportProblem& member : members)
    member = {square(), square(), Metric::sqeuclidean, kEpsilon};
  const Options options{.device = run.device};
  const auto check = [](const Solution& fit) {
    if (!fit.summary().converged()) throw Error("a small problem did not converge");
  };
  const auto together = [&] {
    for (const Solution& fit : transport_batch(members, options)) check(fit);
  };
  const auto in_turn = [&] {
    for (const TransportProblem& member : members) check(transport(member, options));
  };
  const std::vector<double> seconds = best_seconds(quick() ? 1 : 3, {together, in_turn});
  run.counters["seconds"] = seconds[0];
  run.counters["lead_over_loop"] = seconds[1] / seconds[0];
}

}  // namespace

void add_batches() { add("small_batch", Where::both, batch_against_loop); }

}  // namespace sower::bench
