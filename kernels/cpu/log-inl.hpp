// Logarithms of sums that may have vanished.
#if defined(SOWER_CPU_LOG_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_LOG_INL
#undef SOWER_CPU_LOG_INL
#else
#define SOWER_CPU_LOG_INL
#endif

#include "kernels/common/portable.hpp"
#include "kernels/cpu/exp2-inl.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// log(sum * 2^reference), and -infinity for a sum below the normal numbers.
HWY_INLINE Vec<double> log_of_scaled(Vec<double> sum, Vec<double> reference) {
  const Tag<double> d;
  const auto least = hn::Set(d, DBL_MIN);
  const auto log = hn::MulAdd(reference, hn::Set(d, kLn2), hn::Log(d, hn::Max(sum, least)));
  return hn::IfThenElse(hn::Lt(sum, least), hn::Set(d, -kInfinity), log);
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
