// Included once for each SIMD target, as Highway requires.
#if defined(SOWER_CPU_EXP2_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_EXP2_INL
#undef SOWER_CPU_EXP2_INL
#else
#define SOWER_CPU_EXP2_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class Real>
using Tag = hn::ScalableTag<Real>;
template <class Real>
using Vec = hn::Vec<Tag<Real>>;

/// Exponents at or below this give exactly 0.
template <class Real>
inline constexpr Real kLowestExponent = sizeof(Real) == 4 ? -127 : -1023;

/// 2^x as two factors, so that a caller can fuse their product into its sum.
template <class Real>
struct PowerOfTwo {
  Vec<Real> fraction;
  Vec<Real> whole;
};

/// Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
template <class Real>
inline constexpr Real kRounder =
    static_cast<Real>(sizeof(Real) == 4 ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);

/// 2^(x - n), given kRounder - n for an integer n, and for x - n from kLowestExponent up to its
/// negative. The polynomials are Chebyshev fits on [-1/2, 1/2] that are exact at 0, with relative
/// errors of 2.1e-7 and 6e-16.
template <class Real>
HWY_INLINE PowerOfTwo<Real> split_power_of_two(Vec<Real> x, Vec<Real> rounder) {
  const Tag<Real> d;
  const hn::RebindToSigned<Tag<Real>> integers;
  constexpr bool kSingle = sizeof(Real) == 4;
  const auto rounded = hn::Add(x, rounder);
  const auto f = hn::Sub(x, hn::Sub(rounded, rounder));
  Vec<Real> p;
  if constexpr (kSingle) {
    p = hn::MulAdd(hn::Set(d, 1.3381302e-3F), f, hn::Set(d, 9.6663685e-3F));
    p = hn::MulAdd(p, f, hn::Set(d, 5.5503810e-2F));
    p = hn::MulAdd(p, f, hn::Set(d, 0.24022349F));
    p = hn::MulAdd(p, f, hn::Set(d, 0.69314718F));
  } else {
    p = hn::MulAdd(hn::Set(d, 7.070977866508138e-09), f, hn::Set(d, 1.0205905413765595e-07));
    p = hn::MulAdd(p, f, hn::Set(d, 1.3215451633221434e-06));
    p = hn::MulAdd(p, f, hn::Set(d, 1.5252672924850737e-05));
    p = hn::MulAdd(p, f, hn::Set(d, 1.5403530424776529e-04));
    p = hn::MulAdd(p, f, hn::Set(d, 1.3333558200794592e-03));
    p = hn::MulAdd(p, f, hn::Set(d, 9.618129107618665e-03));
    p = hn::MulAdd(p, f, hn::Set(d, 5.550410866465167e-02));
    p = hn::MulAdd(p, f, hn::Set(d, 0.24022650695910075));
    p = hn::MulAdd(p, f, hn::Set(d, 0.6931471805599462));
  }
  return {hn::MulAdd(p, f, hn::Set(d, Real{1})),
          hn::BitCast(d, hn::ShiftLeft<(kSingle ? 23 : 52)>(hn::BitCast(integers, rounded)))};
}

template <class Real>
HWY_INLINE Vec<Real> floor_exponent(Vec<Real> x) {
  return hn::Max(x, hn::Set(Tag<Real>(), kLowestExponent<Real>));
}

/// sum + 2^x; x may be -infinity.
template <class Real>
HWY_INLINE Vec<Real> add_power_of_two(Vec<Real> sum, Vec<Real> x) {
  const PowerOfTwo<Real> power =
      split_power_of_two<Real>(floor_exponent<Real>(x), hn::Set(Tag<Real>(), kRounder<Real>));
  return hn::MulAdd(power.fraction, power.whole, sum);
}

template <class Real>
HWY_INLINE Vec<Real> power_of_two(Vec<Real> x) {
  const PowerOfTwo<Real> power =
      split_power_of_two<Real>(floor_exponent<Real>(x), hn::Set(Tag<Real>(), kRounder<Real>));
  return hn::Mul(power.fraction, power.whole);
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
