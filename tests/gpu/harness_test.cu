// Shows that the emulator catches the faults that it exists for.

#include "kernels/buffer.hpp"
#include "kernels/cuda/context.cuh"
#include "kernels/devices.hpp"
#include "tests/emulator/emulator.hpp"
#include "tests/support/fixtures.hpp"

namespace sower::tests {
namespace {

using kernels::Buffer;
using testing::HasSubstr;
using testing::ThrowsMessage;

__global__ void store(double* values, int position) { values[position] = 1; }

__global__ void leave_before_the_barrier(int threads_that_stay) {
  const auto thread = static_cast<int>(threadIdx.x);
  if (thread < threads_that_stay) __syncthreads();
}

class Harness : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  std::unique_ptr<kernels::Backend> backend_ = kernels::make_cuda_backend(0, nullptr);
  kernels::cuda::Context context_{backend_.get()};
  Buffer<double> values_{*backend_, 4};
};

TEST_F(Harness, RefusesAHostPointerInAKernel) {
  std::vector<double> on_host(1);
  EXPECT_THAT([&] { context_.launch(store, 1, 1, on_host.data(), 0); },
              ThrowsMessage<DeviceError>(HasSubstr("a host pointer")));
}

TEST_F(Harness, RefusesALaunchBeyondTheLimits) {
  for (const dim3 grid : {dim3(0), dim3(1, 65536)}) {
    EXPECT_THAT([&] { context_.launch(store, grid, 1, values_.data(), 0); },
                ThrowsMessage<DeviceError>(HasSubstr("beyond the limits")));
  }
}

TEST_F(Harness, CatchesAThreadThatSkipsABarrier) {
  context_.launch(leave_before_the_barrier, 1, 32, 32);
  EXPECT_THAT([&] { context_.launch(leave_before_the_barrier, 1, 32, 31); },
              ThrowsMessage<DeviceError>(HasSubstr("did not all reach a barrier")));
}

TEST_F(Harness, PoisonsFreshMemory) { EXPECT_TRUE(std::isnan(values_.read(3))); }

TEST_F(Harness, CatchesTheHostTouchingDeviceMemory) {
  EXPECT_DEATH(*static_cast<volatile double*>(values_.data()) = 1, "SEGV");
}

#ifdef __SANITIZE_ADDRESS__
TEST_F(Harness, CatchesAWritePastTheEnd) {
  context_.launch(store, 1, 1, values_.data(), 3);
  EXPECT_DEATH(context_.launch(store, 1, 1, values_.data(), 4), "use-after-poison");
}
#endif

#ifdef __SANITIZE_THREAD__
void solve_by(const Method& method, int dimension, double epsilon = 0.1, std::size_t points = 200) {
  estimate(random_problem(points, points, dimension, epsilon, 3 * epsilon),
           {method, {.max_iterations = 2}, Device::cuda()});
}

TEST_F(Harness, CatchesARemovedBarrier) {
  for (const int dimension : {3, 9}) {
    solve_by(Sinkhorn{}, dimension);
    EXPECT_DEATH((emulator::remove_barriers_in("tiles.cuh"), solve_by(Sinkhorn{}, dimension)),
                 "data race");
  }
  EXPECT_DEATH(
      (emulator::remove_barriers_in("pass_kernels.cuh"), solve_by(Sinkhorn{}, 1, 1e-4, 2048)),
      "data race");
  EXPECT_DEATH((emulator::remove_barriers_in("crossing_kernel.cuh"), solve_by(Sgd{}, 3)),
               "data race");
}

TEST_F(Harness, CatchesARemovedAtomic) {
  for (const auto& [step, block] : {std::pair{Step::log, 1}, {Step::sqrt, 1}, {Step::log, 20}}) {
    const Sgd sgd{.step = step, .batch_size = 200, .block = block};
    solve_by(sgd, 3);
    EXPECT_DEATH((emulator::remove_atomics(), solve_by(sgd, 3)), "data race");
  }
}
#endif

}  // namespace
}  // namespace sower::tests
