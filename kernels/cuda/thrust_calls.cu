#include "kernels/buffer.hpp"
#include "kernels/cuda/calls.cuh"

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/system_error.h>

#include <vector>

namespace sower::kernels::cuda {
namespace {

/// Thrust's scratch memory, taken from the back end and held to the end of the call, so that it
/// is ordered on the stream and cannot leak when Thrust throws.
class Scratch {
 public:
  using value_type = char;

  explicit Scratch(Backend& backend) : backend_(backend) {}

  char* allocate(std::ptrdiff_t bytes) { return held_.emplace_back(backend_, bytes).data(); }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}

 private:
  Backend& backend_;
  std::vector<Buffer<char>> held_;
};

template <class Call>
void with_thrust(const Context& context, const char* doing, const Call& call) {
  Scratch scratch(*context.backend);
  try {
    call(thrust::cuda::par_nosync(scratch).on(context.stream));
  } catch (const thrust::system_error& error) {
    throw DeviceError(std::string("CUDA failed ") + doing + ": " + error.what());
  }
}

}  // namespace

void for_each(const Context& context, Index count, const ElementOp& op) {
  with_thrust(context, "to transform a vector", [&](const auto& policy) {
    std::visit(
        [&](const auto& element) {
          thrust::for_each_n(policy, thrust::counting_iterator<Index>(0), count, element);
        },
        op);
  });
}

void running_sum(const Context& context, std::uint64_t* values, Index count) {
  with_thrust(context, "to scan", [&](const auto& policy) {
    thrust::inclusive_scan(policy, values, values + count, values);
  });
}

void sort_by_key(const Context& context, std::uint64_t* keys, Id* ids, Index count) {
  with_thrust(context, "to sort", [&](const auto& policy) {
    thrust::stable_sort_by_key(policy, keys, keys + count, ids);
  });
}

}  // namespace sower::kernels::cuda
