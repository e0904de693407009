#include "tests/support/backends.hpp"

#include "host/api/solve.hpp"
#include "kernels/devices.hpp"

#include <hwy/targets.h>

#include <cstdlib>
#include <map>

namespace sower::tests {
namespace {

#ifdef SOWER_EMULATED
constexpr bool kEmulated = true;
#else
constexpr bool kEmulated = false;
#endif

const std::map<std::string, std::int64_t>& simd_targets() {
  static const auto targets = [] {
    std::map<std::string, std::int64_t> named;
    for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
      named.emplace(hwy::TargetName(target), target);
    }
    return named;
  }();
  return targets;
}

}  // namespace

std::vector<std::string> gpu_backend() { return {kEmulated ? "emulator" : "cuda"}; }

std::vector<std::string> shipped_backends() {
  if (kEmulated) return {"cpu", "emulator"};
  return {"cpu", "cuda", "as_h100"};
}

std::vector<std::string> every_backend() {
  if (kEmulated) return shipped_backends();
  std::vector<std::string> names{"reference", "cuda"};
  for (const auto& [name, target] : simd_targets()) names.push_back(name);
  return names;
}

void OnBackend::SetUp() {
  if (const auto target = simd_targets().find(GetParam()); target != simd_targets().end()) {
    hwy::SetSupportedTargetsForTest(target->second);
    ASSERT_EQ(kernels::cpu_simd_target(), GetParam());
  }
  if (!on_gpu()) return;
  const kernels::CudaDevices found = kernels::find_cuda_devices();
  if (found.count > 0) return;
  ASSERT_EQ(std::getenv("SOWER_REQUIRE_GPU"), nullptr) << found.obstacle;
  GTEST_SKIP() << found.obstacle;
}

void OnBackend::TearDown() { hwy::SetSupportedTargetsForTest(0); }

std::unique_ptr<kernels::Backend> OnBackend::make_backend(int threads) {
  if (GetParam() == "reference") return kernels::make_reference_backend();
  if (GetParam() == "as_h100") {
    return kernels::make_cpu_backend(threads, kernels::gpu_capabilities(132, 90, 2));
  }
  return on_gpu() ? kernels::make_cuda_backend(0, nullptr) : kernels::make_cpu_backend(threads);
}

bool OnBackend::on_gpu() { return GetParam() == gpu_backend().front(); }

bool OnBackend::is_slow() {
  // That is set under compute-sanitizer.
  return kEmulated || GetParam() == "reference" || std::getenv("SOWER_SMALL_TESTS") != nullptr;
}

Solution OnBackend::estimate(const EstimateProblem& problem, const Options& options) {
  return solve(request_of(problem), options, make_backend(options.threads));
}

Solution OnBackend::transport(const TransportProblem& problem, const Options& options) {
  return solve(request_of(problem), options, make_backend(options.threads));
}

Solution OnBackend::barycenter(const BarycenterProblem& problem, const Options& options) {
  return solve(request_of(problem), options, make_backend(options.threads));
}

Deconvolution OnBackend::deconvolve(const DeconvolveProblem& problem, const Options& options) {
  return solve<Deconvolution>(request_of(problem), options, make_backend(options.threads));
}

Mixture OnBackend::mixture(const MixtureProblem& problem, const Options& options) {
  return solve<Mixture>(request_of(problem), options, make_backend(options.threads));
}

Solution OnBackend::estimate_stream(const StreamProblem& problem, const Options& options) {
  return solve(request_of(problem), options, make_backend(options.threads));
}

}  // namespace sower::tests
