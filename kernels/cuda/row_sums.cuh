#pragma once

#include "kernels/common/pair_pass.hpp"
#include "kernels/cuda/instructions.cuh"
#include "kernels/cuda/tuning.cuh"

namespace sower::kernels::cuda {

/// One thread's share of one row's Partials, in registers. `Means` is 0 or kMeansPerPass.
template <class Real, int Means>
class RowSums {
 public:
  static constexpr int kFields = Means > 0 ? Partials::kValues + Means : 2;

  /// No running maximum is kept. The exponentials are summed against the present reference, and
  /// only a sum that has grown large, which is rare, raises the reference and is done again.
  template <int Count>
  __device__ __forceinline__ void add(const Real (&exponents)[Count]) {
    Real sum = sum_powers(exponents);
    if (sum > kLargestSum) {
      raise_reference(exponents);
      sum = sum_powers(exponents);
    }
    recent_ += sum;
  }

  /// values(c, k) is value k of the column of exponent c.
  template <int Count, class Values>
  __device__ __forceinline__ void add(const Real (&exponents)[Count], const Values& values) {
    raise_reference(exponents);
    Real sums[kFields] = {};
#pragma unroll
    for (int c = 0; c < Count; ++c) {
      const Real t = greater(exponents[c] - reference_, kLowestExponent);
      const Real p = power_of_two(t);
      sums[Partials::kMass] += p;
      sums[Partials::kExponents] += p * t;
#pragma unroll
      for (int k = 0; k < Means; ++k) sums[Partials::kValues + k] += p * values(c, k);
    }
#pragma unroll
    for (int field = Partials::kMass; field < kFields; ++field) totals_[field] += sums[field];
  }

  __device__ __forceinline__ void flush() {
    totals_[Partials::kMass] += recent_;
    recent_ = 0;
  }

  /// Leaves each of `Lanes` adjacent lanes with the sums of them all.
  template <int Lanes>
  __device__ __forceinline__ void join_lanes() {
    constexpr unsigned kAll = 0xFFFFFFFF;
    flush();
#pragma unroll
    for (int offset = 1; offset < Lanes; offset *= 2) {
      move_reference(greater(reference_, __shfl_xor_sync(kAll, reference_, offset)));
#pragma unroll
      for (int field = Partials::kMass; field < kFields; ++field) {
        totals_[field] += __shfl_xor_sync(kAll, totals_[field], offset);
      }
    }
  }

  /// After flush() or join_lanes().
  [[nodiscard]] __device__ __forceinline__ double get(int field) const {
    return field == Partials::kReference ? reference_ : totals_[field];
  }

 private:
  /// Keeps exponent - reference small, and with it the rounding of that difference.
  static constexpr Real kLargestSum = 65536;
  static constexpr Real kLowestExponent = -2000;

  template <int Count>
  __device__ __forceinline__ Real sum_powers(const Real (&exponents)[Count]) const {
    Real sum = power_of_two(exponents[0] - reference_);
#pragma unroll
    for (int c = 1; c < Count; ++c) sum += power_of_two(exponents[c] - reference_);
    return sum;
  }

  template <int Count>
  __device__ __forceinline__ void raise_reference(const Real (&exponents)[Count]) {
    Real largest = reference_;
#pragma unroll
    for (int c = 0; c < Count; ++c) largest = std::fmax(largest, exponents[c]);
    if (largest > reference_) move_reference(std::ceil(largest));
  }

  /// References are integers, so rescaling is exact.
  __device__ __forceinline__ void move_reference(Real reference) {
    const Real drop = greater(reference_ - reference, kLowestExponent);
    const Real factor = power_of_two(drop);
    flush();
    if constexpr (Means > 0) totals_[Partials::kExponents] += drop * totals_[Partials::kMass];
#pragma unroll
    for (int field = Partials::kMass; field < kFields; ++field) totals_[field] *= factor;
    reference_ = reference;
  }

  Real reference_ = kNoExponent<Real>;
  Real recent_ = 0;
  double totals_[kFields] = {};
};

}  // namespace sower::kernels::cuda
