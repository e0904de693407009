// Tiles of base-2 exponents. A panel is two vectors of rows, one row a lane; a tile is a panel
// against a run of columns, small enough for the first-level cache.
#if defined(SOWER_CPU_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_TILES_INL
#undef SOWER_CPU_TILES_INL
#else
#define SOWER_CPU_TILES_INL
#endif

#include "kernels/common/pair_pass.hpp"
#include "kernels/cpu/exp2-inl.hpp"
#include "kernels/cpu/tuning.hpp"

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

template <class Real>
inline constexpr Index kLanes = HWY_LANES(Real);
template <class Real>
inline constexpr Index kPanelRows = 2 * kLanes<Real>;

template <class Real>
struct Tile {
  HWY_ALIGN Real exponents[kTileColumns * kPanelRows<Real>];
  HWY_ALIGN Real largest[kPanelRows<Real>];
  /// A multiple of kColumnBlock.
  Index columns = 0;
};

/// What a tile is computed from.
template <class Real>
struct TileInput {
  const Real* panel;    ///< coordinate k of the panel's rows at k * kPanelRows
  const Real* records;  ///< each column's coordinates, then its bias
  int dimension;
  Real arc_factor;
};

// The forms of the cost: how an exponent starts, takes in a coordinate, and ends.
template <class Real>
struct ProductForm {
  using V = Vec<Real>;
  static HWY_INLINE V start(V bias) { return bias; }
  static HWY_INLINE V step(V total, V x, V y) { return hn::MulAdd(x, y, total); }
  static HWY_INLINE V finish(V total, V /*bias*/) { return total; }
};

template <class Real>
struct SquaredForm : ProductForm<Real> {
  using V = Vec<Real>;
  static HWY_INLINE V step(V total, V x, V y) {
    return hn::NegMulAdd(hn::Sub(x, y), hn::Sub(x, y), total);
  }
};

template <class Real>
struct ManhattanForm : ProductForm<Real> {
  using V = Vec<Real>;
  static HWY_INLINE V step(V total, V x, V y) { return hn::Sub(total, hn::Abs(hn::Sub(x, y))); }
};

template <class Real>
struct EuclideanForm {
  using V = Vec<Real>;
  static HWY_INLINE V start(V /*bias*/) { return hn::Zero(Tag<Real>()); }
  static HWY_INLINE V step(V total, V x, V y) {
    return hn::MulAdd(hn::Sub(x, y), hn::Sub(x, y), total);
  }
  static HWY_INLINE V finish(V total, V bias) { return hn::Sub(bias, hn::Sqrt(total)); }
};

/// Register-blocked like a matrix product: two vectors of rows by kColumnBlock columns.
/// Dimension 0 reads the dimension at run time.
template <class Real, class Form, int Dimension>
void fill_tile(const TileInput<Real>& input, Tile<Real>& tile) {
  const Tag<Real> d;
  const Index dimension = Dimension > 0 ? Dimension : input.dimension;
  const Index stride = dimension + 1;
  const Index columns = tile.columns;
  const Real* HWY_RESTRICT panel = input.panel;
  const Real* HWY_RESTRICT records = input.records;
  Real* HWY_RESTRICT out = tile.exponents;
  Vec<Real> largest[2] = {hn::Set(d, kNoExponent<Real>), hn::Set(d, kNoExponent<Real>)};
  for (Index first = 0; first < columns; first += kColumnBlock) {
    Vec<Real> totals[kColumnBlock][2];
#pragma GCC unroll 4
    for (Index c = 0; c < kColumnBlock; ++c) {
      totals[c][0] = totals[c][1] = Form::start(hn::Set(d, records[c * stride + dimension]));
    }
#pragma GCC unroll 8
    for (Index k = 0; k < dimension; ++k) {
      const auto x0 = hn::Load(d, panel + k * kPanelRows<Real>);
      const auto x1 = hn::Load(d, panel + k * kPanelRows<Real> + kLanes<Real>);
#pragma GCC unroll 4
      for (Index c = 0; c < kColumnBlock; ++c) {
        const auto y = hn::Set(d, records[c * stride + k]);
        totals[c][0] = Form::step(totals[c][0], x0, y);
        totals[c][1] = Form::step(totals[c][1], x1, y);
      }
    }
#pragma GCC unroll 4
    for (Index c = 0; c < kColumnBlock; ++c) {
#pragma GCC unroll 2
      for (Index v = 0; v < 2; ++v) {
        const auto t = Form::finish(totals[c][v], hn::Set(d, records[c * stride + dimension]));
        hn::Store(t, d, out + c * kPanelRows<Real> + v * kLanes<Real>);
        largest[v] = hn::Max(largest[v], t);
      }
    }
    records += kColumnBlock * stride;
    out += kColumnBlock * kPanelRows<Real>;
  }
  hn::Store(largest[0], d, tile.largest);
  hn::Store(largest[1], d, tile.largest + kLanes<Real>);
}

/// angle_between, across lanes.
template <class Real>
void fill_arc_tile(const TileInput<Real>& input, Tile<Real>& tile) {
  const Tag<Real> d;
  for (Index lane = 0; lane < kPanelRows<Real>; lane += kLanes<Real>) {
    auto largest = hn::Set(d, kNoExponent<Real>);
    for (Index c = 0; c < tile.columns; ++c) {
      const Real* record = input.records + 4 * c;
      auto near = hn::Zero(d);
      auto far = hn::Zero(d);
      for (Index k = 0; k < 3; ++k) {
        const auto x = hn::Load(d, input.panel + k * kPanelRows<Real> + lane);
        near = EuclideanForm<Real>::step(near, x, hn::Set(d, record[k]));
        far = EuclideanForm<Real>::step(far, x, hn::Set(d, -record[k]));
      }
      const auto half = hn::Asin(d, hn::Mul(hn::Sqrt(hn::Min(near, far)), hn::Set(d, Real{0.5})));
      const auto whole = hn::Add(half, half);
      const auto angle = hn::IfThenElse(hn::Lt(far, near),
                                        hn::Sub(hn::Set(d, static_cast<Real>(kPi)), whole), whole);
      const auto t = hn::NegMulAdd(angle, hn::Set(d, input.arc_factor), hn::Set(d, record[3]));
      hn::Store(t, d, tile.exponents + c * kPanelRows<Real> + lane);
      largest = hn::Max(largest, t);
    }
    hn::Store(largest, d, tile.largest + lane);
  }
}

template <class Real>
using TileFiller = void (*)(const TileInput<Real>&, Tile<Real>&);

template <class Real>
TileFiller<Real> choose_filler(const PairPass& pass) {
  if (pass.uses_product()) {
    switch (pass.cost.dimension) {
      case 1: return fill_tile<Real, ProductForm<Real>, 1>;
      case 2: return fill_tile<Real, ProductForm<Real>, 2>;
      case 3: return fill_tile<Real, ProductForm<Real>, 3>;
      case 4: return fill_tile<Real, ProductForm<Real>, 4>;
      case 5: return fill_tile<Real, ProductForm<Real>, 5>;
      case 6: return fill_tile<Real, ProductForm<Real>, 6>;
      case 7: return fill_tile<Real, ProductForm<Real>, 7>;
      case 8: return fill_tile<Real, ProductForm<Real>, 8>;
      default: return fill_tile<Real, ProductForm<Real>, 0>;
    }
  }
  switch (pass.cost.kind) {
    case CostKind::squared: return fill_tile<Real, SquaredForm<Real>, 0>;
    case CostKind::euclidean: return fill_tile<Real, EuclideanForm<Real>, 0>;
    case CostKind::manhattan: return fill_tile<Real, ManhattanForm<Real>, 0>;
    case CostKind::arc: return fill_arc_tile<Real>;
    default: return nullptr;
  }
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
