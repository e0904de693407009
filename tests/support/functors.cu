#include "tests/support/functors.hpp"

#include <sower/custom_cost.hpp>

namespace sower::tests {
namespace {

struct SquaredDistance {
  SOWER_HOST_DEVICE double operator()(const double* x, const double* y, int dimension) const {
    double total = 0;
    for (int k = 0; k < dimension; ++k) total += (x[k] - y[k]) * (x[k] - y[k]);
    return total;
  }
};

struct ByIndex {
  SOWER_HOST_DEVICE double operator()(std::int64_t i, std::int64_t j) const {
    if (j > 0 && (3 * i + 5 * j) % 11 == 0) return HUGE_VAL;
    return static_cast<double>((i * i * 31 + j * 57 + i * j * 17) % 101) / 101;
  }
};

struct Faulty {
  std::int64_t row;
  std::int64_t column;

  SOWER_HOST_DEVICE double operator()(std::int64_t i, std::int64_t j) const {
    return i == row && j == column ? NAN : 1;
  }
};

#ifdef SOWER_COMPILES_KERNELS
template <class Functor>
CustomCost anywhere(Functor functor) {
  return custom_cost(functor, RunsOn::any_device);
}
#else
/// Without nvcc the only GPU is "as_h100", which evaluates on the host.
template <class Functor>
struct OnPretendedGpu final : detail::HostCostFunctor<Functor> {
  using detail::HostCostFunctor<Functor>::HostCostFunctor;
  [[nodiscard]] bool runs_on_device() const override { return true; }
};

template <class Functor>
CustomCost anywhere(Functor functor) {
  return {std::make_shared<OnPretendedGpu<Functor> >(functor)};
}
#endif

}  // namespace

CustomCost squared_distance_functor() { return anywhere(SquaredDistance{}); }
CustomCost index_functor() { return anywhere(ByIndex{}); }
double index_cost(std::int64_t i, std::int64_t j) { return ByIndex{}(i, j); }
CustomCost faulty_functor(std::int64_t row, std::int64_t column) {
  return anywhere(Faulty{row, column});
}

}  // namespace sower::tests
