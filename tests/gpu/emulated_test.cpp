// What only the emulator can observe or provoke.

#include "host/api/choices.hpp"
#include "host/solvers/sgd/stepper.hpp"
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
  fail_each_call(base_case(), {.method = Sgd{.block = 2}, .stop = stop}, 20);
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

/// The counts of running 6,400 samples in batches of 128.
emulator::Counters count_steps(const Scene& scene, Index block) {
  const auto backend = kernels::make_cuda_backend(0, nullptr);
  Intake intake = take_in(*backend, scene);
  Problem& problem = intake.problem;
  problem.eta = 1;
  Stepper stepper(
      problem, {problem, {.block = block}},
      {filled(*backend, problem.source.count, 0), filled(*backend, problem.support.count, 0)},
      {problem.epsilon, Arithmetic::f32});
  emulator::reset();
  stepper.run({0, 6400, block}, 128);
  return emulator::counters();
}

TEST_F(Emulated, TheHostDoesNotWaitBetweenBatches) {
  for (const Index block : {1, 32}) {
    const auto counted = count_steps(metric_scene(Metric::sqeuclidean, 3, 100, 100), block);
    EXPECT_EQ(counted.launches, 50 + 2);
    EXPECT_EQ(counted.waits, 0);
  }
}

TEST_F(Emulated, AHeavyPointTakesNoCompareAndSwap) {
  Scene scene = metric_scene(Metric::sqeuclidean, 3, 100, 100);
  std::vector<double> weights(100, 1e-9);
  weights[0] = 1;
  for (const Index block : {1, 32}) {
    scene.source.weights = scene.support.weights = {};
    EXPECT_EQ(count_steps(scene, block).swaps, 2 * 6400);
    // It gets half of each side's draws.
    scene.source.weights = scene.support.weights = weights;
    const auto counted = count_steps(scene, block);
    EXPECT_LT(counted.swaps, 1.1 * 6400);
    EXPECT_EQ(counted.waits, 0);
  }
}

TEST_F(Emulated, AskingForAnotherGpuCreatesNoContextOnTheFirst) {
  emulator::forget_contexts();
  for (const Method& method : {Method{Sgd{.block = 4}}, Method{Sinkhorn{}}}) {
    const Solution fit = estimate(base_case(), {method, {.max_iterations = 2}, Device::cuda(1)});
    EXPECT_EQ(fit.plan().barycentric_map().rows(), 2);
  }
  EXPECT_TRUE(emulator::has_context(1));
  EXPECT_FALSE(emulator::has_context(0));
}

TEST_F(Emulated, TheCallersDeviceStaysCurrent) {
  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  estimate(base_case(), {.device = Device::cuda(0)});
  int current = -1;
  EXPECT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 1);
  emulator::forget_contexts();
}

TEST_F(Emulated, AutoCountsTheCostOfAContext) {
  const auto device_for = [](std::size_t points) {
    const Request request = request_of(random_problem(points, points, 1, 0.1, 0.2));
    return open_device(request, {}, Ranks())->name();
  };
  emulator::forget_contexts();
  EXPECT_EQ(device_for(2000), "cpu");
  EXPECT_FALSE(emulator::has_context(0));
  EXPECT_EQ(device_for(20000), "emulator:0");
  EXPECT_EQ(device_for(2000), "emulator:0");
}

TEST_F(Emulated, AGpuThatTheCodeDoesNotRunOnIsNamedAndAutoUsesTheCpu) {
  using testing::HasSubstr;
  estimate(base_case(), {.device = Device::cuda()});
  for (const auto& [model, cause] :
       {std::pair{emulator::Model{.capability = 61}, "6.1, and this build of sower needs 7.5"},
        {{.capability = 120, .loads_code = false}, "12.0, and this build of sower has no code"}}) {
    emulator::describe_as(model);
    EXPECT_THAT([] { estimate(base_case(), {.device = Device::cuda()}); },
                testing::ThrowsMessage<DeviceError>(HasSubstr(cause)));
    const Summary summary =
        estimate(random_problem(1024, 1024, 1, 0.1, 0.2), {.stop = {.max_iterations = 1}})
            .summary();
    EXPECT_EQ(summary.device, "cpu");
    EXPECT_THAT(summary.warnings, testing::ElementsAre(HasSubstr(cause)));
    EXPECT_EQ(compare(base_case(), {{Sinkhorn{}}}).runs.at(0).summary.device, "cpu");
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }
}

TEST_F(Emulated, ThePoolKeepsOnlyWhatASolutionHolds) {
  {
    const Solution fit = estimate(random_problem(600, 600, 3, 0.1, 0.2),
                                  {.stop = {.max_iterations = 1}, .device = Device::cuda()});
    const std::size_t reserved = emulator::counters().reserved_bytes;
    EXPECT_GT(reserved, 0U);
    EXPECT_LT(reserved, emulator::counters().peak_bytes / 2);
    EXPECT_EQ(fit.plan().barycentric_map().rows(), 600);
    EXPECT_EQ(emulator::counters().reserved_bytes, reserved);
  }
  EXPECT_EQ(emulator::counters().reserved_bytes, 0U);
}

TEST_F(Emulated, AComparisonTakesTheGpuWhateverItsSize) {
  EXPECT_EQ(compare(base_case(), {{Sinkhorn{}}}).runs.at(0).summary.device, "emulator:0");
}

/// The kernels' own count, which tests/budgets has only a model of.
TEST_F(Emulated, ASweepLaunchesTenKernelsAndWaitsOnce) {
  std::vector<emulator::Counters> counts;
  estimate(random_problem(300, 300, 3, 0.02, 0.2), {.stop = {.max_iterations = 4},
                                                    .device = Device::cuda(),
                                                    .on_progress = [&](const Progress& progress) {
                                                      if (!progress.heartbeat)
                                                        counts.push_back(emulator::counters());
                                                    }});
  EXPECT_EQ(counts.at(3).launches - counts.at(2).launches, 10);
  EXPECT_EQ(counts.at(3).waits - counts.at(2).waits, 1);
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
