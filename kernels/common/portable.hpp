#pragma once

// What every header of arithmetic shared by host and device starts from.

#include <cfloat>
#include <cmath>
#include <cstdint>

#ifdef __CUDACC__
#define SOWER_HD __host__ __device__ __forceinline__
#else
#define SOWER_HD inline
#endif

namespace sower::kernels {

/// Counts of points and of pairs, and offsets.
using Index = std::int64_t;
/// A point's number, where many are stored.
using Id = std::int32_t;

inline constexpr double kInfinity = HUGE_VAL;
inline constexpr double kLog2E = 1.4426950408889634;
inline constexpr double kLn2 = 0.6931471805599453;
inline constexpr double kPi = 3.141592653589793;

template <class T>
SOWER_HD constexpr T lesser(T x, T y) {
  return y < x ? y : x;
}

template <class T>
SOWER_HD constexpr T greater(T x, T y) {
  return x < y ? y : x;
}

/// exp(x). The C library takes several times as long where that underflows.
SOWER_HD double exp_or_zero(double x) { return x < -746 ? 0 : std::exp(x); }

SOWER_HD constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }
SOWER_HD constexpr Index round_up(Index count, Index size) { return divide_up(count, size) * size; }

SOWER_HD bool is_finite(double x) { return std::fabs(x) <= DBL_MAX; }

/// The first position in ascending `values` whose value exceeds `bound`, or `count`.
SOWER_HD Index first_above(const std::uint64_t* values, Index count, std::uint64_t bound) {
  Index low = 0;
  Index high = count;
  while (low < high) {
    const Index middle = (low + high) / 2;
    if (values[middle] > bound) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

/// The caller's floats or doubles.
struct RealArray {
  const void* values = nullptr;
  bool holds_floats = false;

  SOWER_HD double operator[](Index i) const {
    return holds_floats ? static_cast<const float*>(values)[i]
                        : static_cast<const double*>(values)[i];
  }
};

/// The base of an operation whose every element is a loop over many points.
struct LoopsOverPoints {};

/// Bases of the terms that Backend::reduce takes. Each is called as term(i, k), for element i of
/// total k.
struct Summed {
  static constexpr double kIdentity = 0;
  SOWER_HD static double join(double x, double y) { return x + y; }
};

struct Maximised {
  static constexpr double kIdentity = -kInfinity;
  SOWER_HD static double join(double x, double y) { return greater(x, y); }
};

}  // namespace sower::kernels
