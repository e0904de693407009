// Device pointers, streams and devices, through the public API.

#include "tests/gpu/device_memory.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/dense.hpp"
#include "tests/support/fixtures.hpp"

#include <sower/custom_cost.hpp>

namespace sower::tests {
namespace {

class Interop : public OnBackend {
 protected:
  EstimateProblem problem_ = random_problem(50, 40, 3, 0.1, 0.2);
};
SOWER_RUN_ON(Interop, gpu_backend());

TEST_P(Interop, DevicePointersAndTheCallersStream) {
  const DenseAnswer exact = solve_densely(problem_);
  CallerStream stream;
  EstimateProblem there = problem_;
  there.source = stream.upload(problem_.source);
  there.prior = stream.upload(problem_.prior);
  const Matrix costs = cost_table(problem_.source.points, problem_.prior.points);
  for (const Cost& cost : {Cost{Metric::sqeuclidean}, Cost{CostMatrix{stream.upload(costs)}}}) {
    there.cost = cost;
    const Solution fit = sower::estimate(there, {.device = Device::cuda(0, stream.get())});
    EXPECT_EQ(fit.summary().device, GetParam() + ":0");
    EXPECT_LE(kl_divergence(exact.weights, stream.download(fit.device_weights(), 40)), 1e-10);
    // The result has a copy of its own, on the device too.
    EXPECT_NE(fit.support().data(), there.prior.points.data());
    EXPECT_EQ(stream.download(static_cast<const double*>(fit.support().data()), 1)[0],
              problem_.prior.points(0, 0));
  }
  EXPECT_THAT([&] { sower::estimate(there, {.device = Device::cpu()}); },
              is_refused_with("Memory::device", "cpu"));
}

TEST_P(Interop, ABatchInDeviceMemory) {
  const EstimateProblem small = random_problem(6, 5, 2, 0.1, 0.2);
  CallerStream stream;
  EstimateProblem there = small;
  there.source = stream.upload(small.source);
  there.prior = stream.upload(small.prior);
  // Maximum likelihood takes no head start, and stays on the device.
  EstimateProblem other = there;
  other.eta = 0;
  const std::vector<Solution> fits =
      estimate_batch({there, other}, {.device = Device::cuda(0, stream.get())});
  EXPECT_LE(kl_divergence(solve_densely(small).weights, fits[0].weights()), 1e-10);
  for (const Solution& fit : fits) EXPECT_EQ(fit.summary().device, GetParam() + ":0");
  EXPECT_TRUE(fits[1].summary().converged() && fits[1].device_weights() != nullptr);
}

TEST_P(Interop, TheLastDeviceLeavesTheCurrentOneAsItWas) {
  const int last = cuda_device_count() - 1;
  const Solution fit = sower::estimate(problem_, {.device = Device::cuda(last)});
  EXPECT_EQ(fit.summary().device, GetParam() + ":" + std::to_string(last));
  EXPECT_LE(kl_divergence(solve_densely(problem_).weights, fit.weights()), 1e-10);
  int current = -1;
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);
}

TEST_P(Interop, AutoTakesTheGpuForLargeProblemsOnly) {
  sower::estimate(problem_, {.device = Device::cuda()});  // which pays for the context
  EXPECT_EQ(sower::estimate(problem_).summary().device, "cpu");
  const Solution large =
      sower::estimate(random_problem(1024, 1024, 1, 0.1, 0.2), {.stop = {.max_iterations = 1}});
  EXPECT_EQ(large.summary().device, GetParam() + ":0");
}

TEST_P(Interop, AFunctorBuiltForTheCpuIsRefusedByTheGpu) {
  problem_.cost = custom_cost([](std::int64_t i, std::int64_t j) { return i == j ? 0.0 : 1.0; });
  EXPECT_THAT([&] { sower::estimate(problem_, {.device = Device::cuda()}); },
              is_refused_with("custom cost cannot run on", "nvcc"));
}

}  // namespace
}  // namespace sower::tests
