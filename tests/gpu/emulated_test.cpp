// What only the emulator can observe or provoke.

#include "host/solvers/stepper.hpp"
#include "tests/conformance/scene.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/gpu/device_memory.hpp"

namespace sower::tests {
namespace {

class Emulated : public testing::Test {
 protected:
  void SetUp() override { emulator::reset(); }

  void TearDown() override {
    emulator::reset();
    expect_nothing_held();
  }

  static void expect_nothing_held() {
    EXPECT_EQ(emulator::counters().live_allocations, 0);
    EXPECT_EQ(emulator::counters().live_streams, 0);
  }

  /// Makes calls of the runtime fail, one in each solve, from the first call to the last.
  static void fail_each_call(const EstimateProblem& problem, Options options, std::int64_t solves) {
    options.device = Device::cuda();
    const auto use = [&] {
      const Solution fit = estimate(problem, options);
      return fit.weights()[0] + fit.potentials().a[0] + fit.plan().barycentric_map()(0, 0);
    };
    use();
    emulator::reset();
    use();
    const std::int64_t calls = emulator::counters().calls;
    for (std::int64_t solve = 0; solve < solves; ++solve) {
      // Every one of the first calls, which open the device, and a spread of the rest.
      const std::int64_t call = solve < 16 ? solve : 16 + solve * 7919 % (calls * 9 / 10);
      emulator::fail_after(call);
      EXPECT_THAT(use,
                  testing::ThrowsMessage<DeviceError>(testing::HasSubstr("an injected failure")))
          << "call " << call;
      expect_nothing_held();
      EXPECT_EQ(cudaGetLastError(), cudaSuccess);
    }
  }
};

TEST_F(Emulated, IsNeverReportedAsCuda) {
  EXPECT_EQ(estimate(base_case(), {.device = Device::cuda()}).summary().device, "emulator:0");
}

TEST_F(Emulated, EveryFailureIsAnExceptionThatLeaksNothing) {
  const Stop stop{.tolerance = 1e-9, .max_iterations = 2};
  fail_each_call(base_case(), {.stop = stop}, 120);
  fail_each_call(base_case(), {.method = Sgd{}, .stop = stop}, 40);
  EstimateProblem larger = random_problem(600, 3, 1, 0.1, 0.2);
  fail_each_call(larger, {.method = Multiscale{}, .stop = stop}, 40);
  larger.cost = squared_distance_functor();
  fail_each_call(larger, {.stop = stop}, 30);
}

TEST_F(Emulated, RunningOutOfMemoryAnywhereSaysHowMuchWasNeeded) {
  const EstimateProblem problem = random_problem(600, 20, 2, 0.1, 0.2);
  const Options options{.stop = {.max_iterations = 2}, .device = Device::cuda()};
  std::size_t limit = 0;
  int shortages = 0;
  for (bool fits = false; !fits && shortages < 200;) {
    emulator::limit_memory(limit);
    try {
      estimate(problem, options);
      fits = true;
    } catch (const OutOfMemory& error) {
      EXPECT_GT(error.bytes_needed(), limit);
      EXPECT_THAT(error.what(), testing::HasSubstr(std::to_string(error.bytes_needed())));
      limit = error.bytes_needed();
      ++shortages;
    }
    expect_nothing_held();
  }
  EXPECT_GT(shortages, 3);
  EXPECT_EQ(limit, emulator::counters().peak_bytes);
}

TEST_F(Emulated, MemoryIsLinearInThePoints) {
  estimate(random_problem(2048, 2048, 3, 0.1, 0.2),
           {.method = Sinkhorn{}, .stop = {.max_iterations = 1}, .device = Device::cuda()});
  // The costs alone would take 8,192 bytes a point.
  EXPECT_LT(emulator::counters().peak_bytes, 2048 * 700);
}

TEST_F(Emulated, TheHostDoesNotWaitBetweenBatches) {
  const auto backend = kernels::make_cuda_backend(0, nullptr);
  Intake intake = take_in(*backend, metric_scene(Metric::sqeuclidean, 3, 100, 100));
  intake.problem.eta = 1;
  Stepper stepper(intake.problem, {}, DualPoint{filled(*backend, 100, 0), filled(*backend, 100, 0)},
                  true);
  emulator::reset();
  stepper.run(0, 5000, 100);
  EXPECT_EQ(emulator::counters().launches, 50 + 2);
  EXPECT_EQ(emulator::counters().waits, 0);
}

TEST_F(Emulated, ABarycentersSweepTakesAsManyLaunchesForAnyNumberOfInputs) {
  const auto launches_a_sweep = [](std::size_t inputs) {
    Random random(1);
    BarycenterProblem problem{.prior = random_measure(4, 2, random), .epsilon = 0.1};
    while (problem.sources.size() < inputs) problem.sources.push_back(random_measure(3, 2, random));
    std::vector<std::int64_t> counts;
    barycenter(problem, {.stop = {.max_iterations = 2},
                         .device = Device::cuda(),
                         .on_progress = [&](const Progress& progress) {
                           if (!progress.heartbeat) counts.push_back(emulator::counters().launches);
                         }});
    return counts.at(1) - counts.at(0);
  };
  EXPECT_LE(launches_a_sweep(180), launches_a_sweep(3) + 2);
}

TEST_F(Emulated, AllWorkIsOnTheCallersStream) {
  const CallerStream stream;
  for (const Method& method : {Method{Sgd{}}, Method{Multiscale{}}}) {
    estimate(random_problem(600, 600, 1, 0.1, 0.2),
             {method, {.max_iterations = 2}, Device::cuda(0, stream.get())});
  }
  EXPECT_GT(emulator::counters().launches, 0);
  EXPECT_EQ(emulator::counters().work_on_blocking_streams, 0);
}

}  // namespace
}  // namespace sower::tests
