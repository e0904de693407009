#include "bench/harness.hpp"

#include <algorithm>
#include <chrono>
#include <iostream>

namespace sower::bench {
namespace {

bool quick_mode = false;
int quick_log_size = 10;
bool any_failed = false;

void add_on(const std::string& name, Device device, const std::function<void(const Run&)>& body) {
  benchmark::RegisterBenchmark(name.c_str(),
                               [=](benchmark::State& state) {
                                 try {
                                   while (state.KeepRunning()) body({state.counters, device});
                                 } catch (const std::exception& error) {
                                   any_failed = true;
                                   state.SkipWithError(error.what());
                                 }
                               })
      ->Iterations(1)
      ->Unit(benchmark::kSecond);
}

}  // namespace

std::unique_ptr<kernels::Backend> Run::backend(int threads,
                                               const kernels::LaunchTuning& tuning) const {
  return on_gpu() ? kernels::make_cuda_backend(0, nullptr, tuning)
                  : kernels::make_cpu_backend(threads);
}

void add(const std::string& name, Where where, const std::function<void(const Run&)>& body) {
  if (where != Where::gpu) add_on(name + "/cpu", Device::cpu(), body);
  if (where != Where::cpu && cuda_device_count() > 0) add_on(name + "/cuda", Device::cuda(), body);
}

bool quick() { return quick_mode; }

int log_size(int full) { return quick_mode ? std::min(full, quick_log_size) : full; }

std::vector<double> best_seconds(int rounds, const std::vector<std::function<void()>>& works) {
  std::vector<double> best(works.size(), HUGE_VAL);
  for (int round = 0; round < (quick_mode ? 1 : rounds); ++round) {
    for (std::size_t k = 0; k < works.size(); ++k) {
      const auto start = std::chrono::steady_clock::now();
      works[k]();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      best[k] = std::min(best[k], took.count());
    }
  }
  return best;
}

}  // namespace sower::bench

int main(int count, char** words) {  // NOLINT(bugprone-exception-escape)
  using namespace sower::bench;
  benchmark::Initialize(&count, words);
  const std::string_view flag = count == 2 ? words[1] : "";
  quick_mode = flag == "--quick" || flag == "--tiny";
  if (flag == "--tiny") quick_log_size = 7;
  if (!quick_mode && benchmark::ReportUnrecognizedArguments(count, words)) return 2;
  benchmark::AddCustomContext("sower", std::string(sower::version()));
  benchmark::AddCustomContext("simd", sower::kernels::cpu_simd_target());
  if (sower::cuda_device_count() == 0) {
    std::cerr << "No GPU benchmark runs: " << sower::kernels::find_cuda_devices().obstacle << '\n';
  }
  add_kernel_rates();
  add_multiscale_targets();
  add_batches();
  add_deconvolution();
  add_sgd_against_sinkhorn();
  add_time_to_error();
  add_tuning();
  benchmark::RunSpecifiedBenchmarks();
  return any_failed ? 1 : 0;
}
