#pragma once

#include "kernels/backend.hpp"

#include <sower/sower.hpp>

#include <gtest/gtest.h>

namespace sower::tests {

/// In the ordinary test program: the reference, each SIMD target of this CPU, and "cuda". In the
/// sanitized ones: "cpu" and "emulator".
std::vector<std::string> every_backend();
/// The back ends that users get: the best SIMD target, and the GPU or its emulator. The ordinary
/// program adds "as_h100": the CPU with an H100's capabilities, which makes a GPU's choices at
/// sizes that the emulator cannot run.
std::vector<std::string> shipped_backends();
std::vector<std::string> gpu_backend();

/// A test that runs on the back end that its parameter names, and is skipped without a GPU.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  [[nodiscard]] static std::unique_ptr<kernels::Backend> make_backend(int threads = 2);
  [[nodiscard]] static bool on_gpu();
  /// Whether it is hundreds of times slower than the product, so that sizes must be small.
  [[nodiscard]] static bool is_slow();

  static Solution estimate(const EstimateProblem& problem, const Options& options = {});
  static Solution transport(const TransportProblem& problem, const Options& options = {});
  static Solution barycenter(const BarycenterProblem& problem, const Options& options = {});
  static Deconvolution deconvolve(const DeconvolveProblem& problem, const Options& options = {});
  static Mixture mixture(const MixtureProblem& problem, const Options& options = {});
  static Solution estimate_stream(const StreamProblem& problem, const Options& options = {});
};

#define SOWER_RUN_ON(Suite, backends)                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(backends), \
                           [](const auto& named) { return named.param; })

}  // namespace sower::tests
