#include "kernels/host_backend.hpp"

#include "kernels/functor_requests.hpp"
#include "kernels/platform.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <numeric>
#include <utility>
#include <vector>

namespace sower::kernels {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr std::size_t kSmallestSpare = std::size_t{1} << 20U;

struct Sample {
  Id i;
  Id j;
  double scaled_cost;
};

Sample draw_sample(const SamplingProblem& problem, Index sample) {
  const auto [i, j] = draw_on_host(problem, sample, problem.group_of_block(sample));
  return {i, j,
          cost_on_host(problem.cost, problem.source.side, i, problem.support.side, j) /
              problem.epsilon};
}

}  // namespace

void* HostBackend::allocate(std::size_t bytes) {
  if (bytes >= kSmallestSpare) {
    auto* const spare = std::ranges::find(spares_, bytes, &Block::bytes);
    if (spare != spares_.end()) {
      ledger_.add(bytes);
      return std::exchange(*spare, {}).memory;
    }
    free_spares();  // so that they never add to the peak
  }
  void* memory = ::operator new(bytes, kCacheLine, std::nothrow);
  if (memory == nullptr) throw ledger_.shortage(name(), bytes);
  ledger_.add(bytes);
  platform::ask_for_huge_pages(memory, bytes);
  return memory;
}

void HostBackend::release(void* memory, std::size_t bytes) noexcept {
  ledger_.remove(bytes);
  if (bytes >= kSmallestSpare) {
    memory = std::exchange(*std::ranges::min_element(spares_, {}, &Block::bytes), {memory, bytes})
                 .memory;
  }
  ::operator delete(memory, kCacheLine);
}

void HostBackend::free_spares() noexcept {
  for (Block& spare : spares_) ::operator delete(std::exchange(spare, {}).memory, kCacheLine);
}

void HostBackend::release_resources() {
  free_scratch();
  free_spares();
}

void HostBackend::copy(void* to, const void* from, std::size_t bytes, Direction /*direction*/) {
  std::memcpy(to, from, bytes);
}

bool HostBackend::owns_device_pointer(const void* /*pointer*/) const { return false; }

void HostBackend::running_sum(std::uint64_t* values, Index count) {
  std::inclusive_scan(values, values + count, values);
}

void HostBackend::evaluate_functor(const detail::CostFunctor& functor,
                                   const detail::CostRequest& request) {
  functor.evaluate_on_host(request);
}

void run_sequence_on_host(const SamplingProblem& problem, Index first, Index count) {
  SequentialSteps steps(problem);
  for (Index t = first; t < first + count; ++t) {
    const Sample sample = draw_sample(problem, t);
    steps.take(t, sample.i, sample.j, sample.scaled_cost);
  }
  *problem.log_sum = steps.log_sum();
}

void run_additive_batch_on_host(const SamplingProblem& problem, Index first, Index count) {
  double* a = problem.source.potential;
  double* b = problem.support.potential;
  const auto climb = [&](const double* a_before, const double* b_before, auto apply) {
    for (Index t = first; t < first + count; ++t) {
      const Sample s = draw_sample(problem, t);
      apply(s, additive_step_of_pair<double>(problem, t, a_before[s.i], b_before[s.j],
                                             s.scaled_cost, *problem.log_sum));
    }
  };
  const auto add = [&](const Sample& sample, AdditiveStep step) {
    a[sample.i] += step.a;
    b[sample.j] += step.b;
  };
  // Keep whichever is smaller, the old potentials or the new steps, so that a step stays O(1).
  const Index rows = problem.source.side.count;
  const Index columns = problem.support.side.count;
  if (count >= rows + columns) {
    climb(std::vector(a, a + rows).data(), std::vector(b, b + columns).data(), add);
    return;
  }
  std::vector<std::pair<Sample, AdditiveStep>> steps;
  steps.reserve(static_cast<std::size_t>(count));
  climb(a, b, [&](const Sample& sample, AdditiveStep step) { steps.emplace_back(sample, step); });
  for (const auto& [sample, step] : steps) add(sample, step);
}

}  // namespace sower::kernels
