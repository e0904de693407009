#pragma once

// The instructions that CUDA C++ has no function for.

#include "kernels/cuda/context.cuh"

namespace sower::kernels::cuda {

/// One special-function instruction; exp2f adds three more to care for subnormals.
__device__ __forceinline__ float power_of_two(float x) {
#ifdef __CUDA_ARCH__
  float result = 0;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
#else
  return std::exp2(x);
#endif
}

__device__ __forceinline__ double power_of_two(double x) { return std::exp2(x); }

/// To the nearest TF32, since the tensor cores would truncate.
__device__ __forceinline__ float round_to_tf32(float x) {
  return __uint_as_float((__float_as_uint(x) + 0x1000U) & 0xFFFFE000U);
}

/// c += a b over a warp, for a 16 x 8 block a and an 8 x 8 block b. With g = lane / 4 and
/// t = lane % 4, a lane holds a at (g, t), (g + 8, t), (g, t + 4), (g + 8, t + 4); b at (t, g),
/// (t + 4, g); and c at (g, 2t), (g, 2t + 1), (g + 8, 2t), (g + 8, 2t + 1).
__device__ __forceinline__ void multiply_tf32(const float (&a)[4], const float (&b)[2], float& c0,
                                              float& c1, float& c2, float& c3) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c0), "+f"(c1), "+f"(c2), "+f"(c3)
      : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
        "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
#else
  // The same product by shuffles, for code built for GPUs without the instruction.
  constexpr unsigned kAll = 0xFFFFFFFF;
  const int lane = static_cast<int>(threadIdx.x % 32);
  for (int k = 0; k < 8; ++k) {
    const float upper = __shfl_sync(kAll, k < 4 ? a[0] : a[2], lane / 4 * 4 + k % 4);
    const float lower = __shfl_sync(kAll, k < 4 ? a[1] : a[3], lane / 4 * 4 + k % 4);
    const float left = __shfl_sync(kAll, k < 4 ? b[0] : b[1], lane % 4 * 8 + k % 4);
    const float right = __shfl_sync(kAll, k < 4 ? b[0] : b[1], lane % 4 * 8 + 4 + k % 4);
    c0 += upper * left;
    c1 += upper * right;
    c2 += lower * left;
    c3 += lower * right;
  }
#endif
}

}  // namespace sower::kernels::cuda
