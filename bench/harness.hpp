#pragma once

// A benchmark here runs once and reports counters, most of them ratios of times from that one run.

#include "host/compare/known_problem.hpp"
#include "kernels/devices.hpp"

#include <benchmark/benchmark.h>

#include <functional>

namespace sower::bench {

struct Run {
  benchmark::UserCounters& counters;
  Device device;

  [[nodiscard]] bool on_gpu() const { return device.kind == Device::Kind::cuda; }
  [[nodiscard]] std::unique_ptr<kernels::Backend> backend(
      int threads = 0, const kernels::LaunchTuning& tuning = {}) const;
};

enum class Where : std::uint8_t { cpu, gpu, both };

/// As NAME/cpu and NAME/cuda. Without a GPU, the second is not registered.
void add(const std::string& name, Where where, const std::function<void(const Run&)>& body);

/// With --quick, sizes shrink until the figures mean nothing. --tiny shrinks them for the emulator.
bool quick();
/// `full`, or a small power of two with --quick.
int log_size(int full);

/// The shortest time of each piece of work, taken in turns so that all meet the same noise.
std::vector<double> best_seconds(int rounds, const std::vector<std::function<void()>>& works);

void add_batches();
void add_deconvolution();
void add_kernel_rates();
void add_multiscale_targets();
void add_sgd_against_sinkhorn();
void add_time_to_error();
void add_tuning();

}  // namespace sower::bench
