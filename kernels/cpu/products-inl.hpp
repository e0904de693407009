// The innermost block of a matrix product.
#if defined(SOWER_CPU_PRODUCTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_PRODUCTS_INL
#undef SOWER_CPU_PRODUCTS_INL
#else
#define SOWER_CPU_PRODUCTS_INL
#endif

#include "kernels/common/portable.hpp"
#include "kernels/cpu/exp2-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// With two vectors each, they take half of the registers.
inline constexpr Index kProductRows = HWY_MAX_BYTES >= 64 ? 8 : 4;

/// `Rows` rows of two vectors, in registers.
template <class Real, Index Rows>
struct ProductBlock {
  static constexpr Index kWidth = HWY_LANES(Real);

  Vec<Real> sums[Rows][2];

  HWY_INLINE ProductBlock() {
    for (auto& row : sums) row[0] = row[1] = hn::Zero(Tag<Real>());
  }

  struct Scalars {
    const Real* values;
    Index row_stride;
    Index depth_stride;
  };

  /// sums[r] += scalars(r, k) * vectors(k), for each k below `depth`.
  HWY_INLINE void add(Scalars scalars, const Real* vectors, Index vector_stride, Index depth) {
    const Tag<Real> d;
    for (Index k = 0; k < depth; ++k) {
      const auto low = hn::Load(d, vectors + k * vector_stride);
      const auto high = hn::Load(d, vectors + k * vector_stride + kWidth);
      for (Index r = 0; r < Rows; ++r) {
        const auto factor =
            hn::Set(d, scalars.values[r * scalars.row_stride + k * scalars.depth_stride]);
        sums[r][0] = hn::MulAdd(factor, low, sums[r][0]);
        sums[r][1] = hn::MulAdd(factor, high, sums[r][1]);
      }
    }
  }

  HWY_INLINE void add_to(Real* out, Index row_stride) const {
    const Tag<Real> d;
    for (Index r = 0; r < Rows; ++r) {
      for (Index v = 0; v < 2; ++v) {
        Real* slot = out + r * row_stride + v * kWidth;
        hn::Store(hn::Add(hn::Load(d, slot), sums[r][v]), d, slot);
      }
    }
  }
};

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
