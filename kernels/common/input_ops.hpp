#pragma once

// Checking the caller's arrays and bringing them to the solvers' form, where they already are.

#include "kernels/common/costs.hpp"

#include <atomic>
#include <cstring>

namespace sower::kernels {

struct Widen {
  RealArray in;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = in[i]; }
};

/// Minus the first position whose value is NaN or outside [lowest, highest].
struct FirstOutside : Maximised {
  RealArray values;
  Index stride;
  double lowest;
  double highest;

  SOWER_HD double operator()(Index i, int /*k*/) const {
    const double value = values[i * stride];
    return value >= lowest && value <= highest ? kIdentity : -static_cast<double>(i);
  }
};

/// Division, since the reciprocal of a subnormal scale overflows.
struct Divide {
  double* values;
  double divisor;
  SOWER_HD void operator()(Index i) const { values[i] /= divisor; }
};

/// Scales each point to length sqrt(1/2), which makes |x - y|^2 the cosine distance. The zero
/// vector becomes NaN.
struct ScaleForCosine {
  double* points;
  int dimension;

  SOWER_HD void operator()(Index i) const {
    double* point = points + i * dimension;
    double largest = 0;
    for (int k = 0; k < dimension; ++k) largest = greater(largest, std::fabs(point[k]));
    for (int k = 0; k < dimension; ++k) point[k] /= largest;
    const double length = std::sqrt(2 * squared_norm(point, dimension));
    for (int k = 0; k < dimension; ++k) point[k] /= length;
  }
};

struct PlaceOnSphere {
  const double* degrees;
  double* points;

  SOWER_HD void operator()(Index i) const {
    const double latitude = degrees[2 * i] * (kPi / 180);
    const double longitude = degrees[2 * i + 1] * (kPi / 180);
    points[3 * i] = std::cos(latitude) * std::cos(longitude);
    points[3 * i + 1] = std::cos(latitude) * std::sin(longitude);
    points[3 * i + 2] = std::sin(latitude);
  }
};

struct Centre {
  double* points;
  const double* centre;
  int dimension;

  SOWER_HD void operator()(Index i) const {
    for (int k = 0; k < dimension; ++k) points[i * dimension + k] -= centre[k];
  }
};

struct ScaleCoordinates {
  double* points;
  const double* scales;
  int dimension;

  SOWER_HD void operator()(Index i) const {
    for (int k = 0; k < dimension; ++k) points[i * dimension + k] *= scales[k];
  }
};

struct SquaredNorms {
  const double* points;
  int dimension;
  double* out;
  SOWER_HD void operator()(Index i) const {
    out[i] = squared_norm(points + i * dimension, dimension);
  }
};

/// For each row of a cost matrix, 0 if it has an allowed pair with a column of some mass, and
/// otherwise infinity.
struct MarkStrandedRows {
  CostView cost;
  const double* column_weights;
  Index column_count;
  double* marks;

  SOWER_HD void operator()(Index i) const {
    Index j = 0;
    while (j < column_count && !(column_weights[j] > 0 && cost.entry(i, j) < kInfinity)) ++j;
    marks[i] = j < column_count ? 0 : kInfinity;
  }
};

/// SplitMix64's step, 2^64 over the golden ratio, and its finaliser.
inline constexpr std::uint64_t kGoldenStep = 0x9E3779B97F4A7C15;
SOWER_HD std::uint64_t scramble(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

SOWER_HD std::uint64_t bits_of(double value) {
  value += 0.0;  // -0 becomes +0
  std::uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/// Total k adds up 16 bits of each value's hash. The sums are exact, so their order cannot matter.
struct HashedValues : Summed {
  static constexpr int kTotals = 4;
  RealArray values;
  /// The position of the first value, where these are part of a larger array.
  Index first = 0;

  SOWER_HD double operator()(Index i, int k) const {
    const std::uint64_t hash =
        scramble(scramble(bits_of(values[i])) + static_cast<std::uint64_t>(first + i));
    return static_cast<double>(hash >> (16U * static_cast<unsigned>(k)) & 0xFFFFU);
  }
};

SOWER_HD std::uint64_t hash_of(const double* point, int dimension) {
  std::uint64_t hash = 0;
  for (int k = 0; k < dimension; ++k) hash += scramble(bits_of(point[k]) + k * kGoldenStep);
  return hash;
}

struct HashPoints {
  const double* points;
  int dimension;
  std::uint64_t* hashes;
  SOWER_HD void operator()(Index i) const {
    hashes[i] = hash_of(points + i * dimension, dimension);
  }
};

/// Stores 1 in the slot that each point hashes to.
struct OccupySlots {
  const double* points;
  int dimension;
  Index slot_count;
  double* slots;

  SOWER_HD void operator()(Index i) const {
    const std::uint64_t fraction = hash_of(points + i * dimension, dimension) >> 32U;
    double* slot = slots + (fraction * static_cast<std::uint64_t>(slot_count) >> 32U);
#ifdef __CUDA_ARCH__
    *slot = 1;
#else
    std::atomic_ref(*slot).store(1, std::memory_order_relaxed);  // threads may share a slot
#endif
  }
};

/// From sorted hashes, 1 where a new point starts and 0 where the last one repeats.
struct MarkDistinct {
  RealArray points;
  int dimension;
  const Id* order;
  const std::uint64_t* hashes;
  std::uint64_t* marks;

  SOWER_HD void operator()(Index i) const {
    bool distinct = i == 0 || hashes[i] != hashes[i - 1];
    for (int k = 0; k < dimension && !distinct; ++k) {
      distinct =
          points[Index{order[i]} * dimension + k] != points[Index{order[i - 1]} * dimension + k];
    }
    marks[i] = distinct ? 1 : 0;
  }
};

/// `ranks` is the running sum of MarkDistinct's marks.
struct MergeEqualPoints {
  const Id* order;
  const std::uint64_t* ranks;
  Index count;
  const double* weights;
  Id* place;
  Id* origin;
  double* merged_weights;

  SOWER_HD void operator()(Index i) const {
    const auto group = static_cast<Id>(ranks[i] - 1);
    place[order[i]] = group;
    if (i > 0 && ranks[i - 1] == ranks[i]) return;
    double total = 0;
    for (Index member = i; member < count && ranks[member] == ranks[i]; ++member) {
      total += weights[order[member]];
    }
    origin[group] = order[i];
    merged_weights[group] = total;
  }
};

struct InvertPermutation {
  const Id* permutation;
  Id* inverse;
  SOWER_HD void operator()(Index i) const { inverse[permutation[i]] = static_cast<Id>(i); }
};

}  // namespace sower::kernels
