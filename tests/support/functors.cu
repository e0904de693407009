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

template <class Functor>
CustomCost anywhere(Functor functor) {
#ifdef SOWER_COMPILES_KERNELS
  return custom_cost(functor, RunsOn::any_device);
#else
  return custom_cost(functor);
#endif
}

}  // namespace

CustomCost squared_distance_functor() { return anywhere(SquaredDistance{}); }
CustomCost index_functor() { return anywhere(ByIndex{}); }
double index_cost(std::int64_t i, std::int64_t j) { return ByIndex{}(i, j); }
CustomCost faulty_functor(std::int64_t row, std::int64_t column) {
  return anywhere(Faulty{row, column});
}

}  // namespace sower::tests
