// The first release's names that only nvcc sees. Compiling this is the test.

#include <sower/custom_cost.hpp>

struct Gap {
  SOWER_HOST_DEVICE double operator()(std::int64_t i, std::int64_t j) const {
    return i < j ? 1 : 0;
  }
};

static_assert(static_cast<int>(sower::RunsOn::any_device) == 0);
static_assert(static_cast<int>(sower::RunsOn::gpu_only) == 1);
static_assert(std::is_same_v<decltype(sower::custom_cost(Gap{}, sower::RunsOn::gpu_only)),
                             sower::CustomCost>);
