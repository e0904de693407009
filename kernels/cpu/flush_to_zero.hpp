#pragma once

#ifdef __SSE2__
#include <xmmintrin.h>
#endif

namespace sower::kernels::cpu {

/// While one lives, this thread's subnormal results become 0. Many x86 processors take a hundred
/// cycles for each, so a kernel whose bound allows for their loss asks for this.
class [[maybe_unused]] FlushToZero {
 public:
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;
#ifdef __SSE2__
  FlushToZero() { _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _mm_setcsr(before_); }

 private:
  unsigned before_ = _mm_getcsr();
#else
  FlushToZero() = default;
  ~FlushToZero() = default;
#endif
};

}  // namespace sower::kernels::cpu
