// What clouds, samples and probes may ask of a GPU.

#include "host/accuracy/probes.hpp"
#include "tests/conformance/scene.hpp"
#include "tests/support/counting_backend.hpp"

namespace sower::tests {
namespace {

using testing::Le;
using testing::Pair;

class ProbeBudget : public testing::Test {
 protected:
  ProbeBudget() {
    problem_.eta = 2 * problem_.epsilon;
    problem_.marginal = kl_marginal();
  }

  template <class Work>
  std::pair<std::int64_t, std::int64_t> launches_and_waits(const Work& work) {
    const Demands before = backend_.demands();
    work();
    const Demands used = backend_.demands() - before;
    return {used.launches, used.waits};
  }

  CountingBackend backend_;
  Intake intake_ = take_in(backend_, metric_scene(Metric::sqeuclidean, 3, 1500, 1100));
  Problem& problem_ = intake_.problem;
  const Cloud& source_ = problem_.source;
  RandomSource random_;
};

TEST_F(ProbeBudget, OnlyANewCloudWaits) {
  const Buffer<Id> all = enumerated(backend_, source_.count);
  const auto make = [&] { make_cloud(source_.weights.clone(), source_.points.clone(), 3); };
  const auto select = [&] { select_points(source_, all, source_.weights.clone()); };
  const auto sample = [&] { sample_points(source_, source_.weights, 100, random_); };
  const auto mix = [&] { mix_with_uniform(source_.weights, source_.weights); };
  EXPECT_THAT(launches_and_waits(make), Pair(1, 1));
  EXPECT_THAT(launches_and_waits(select), Pair(1, 0));
  EXPECT_THAT(launches_and_waits(sample), Pair(4, 0));
  EXPECT_THAT(launches_and_waits(mix), Pair(2, 0));
}

TEST_F(ProbeBudget, AProbeSharesItsOneWait) {
  Monitor monitor;
  const Passes passes(problem_, {problem_.epsilon, Arithmetic::f32}, monitor);
  const DualPoint point{filled(backend_, 1500, 0), filled(backend_, 1100, 0)};
  // Often enough to fill any page of results.
  for (int round = 0; round < 8; ++round) {
    const Target target(problem_, point.psi);
    const Deferred<double> callers = queue_weighted_sum(source_.weights, point.a);
    std::optional<QueuedProbe> queued;
    EXPECT_THAT(launches_and_waits(
                    [&] { queued = queue_probe(problem_, point, target, 512, passes, random_); }),
                Pair(Le(19), 0));
    EXPECT_THAT(launches_and_waits([&] { return queued->read().objective + callers.value(); }),
                Pair(0, 1));
  }
}

}  // namespace
}  // namespace sower::tests
