// Tiles of exponents for a matrix or a functor.
#if defined(SOWER_CPU_TABLE_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_TABLE_TILES_INL
#undef SOWER_CPU_TABLE_TILES_INL
#else
#define SOWER_CPU_TABLE_TILES_INL
#endif

#include "kernels/cpu/tiles-inl.hpp"
#include "kernels/functor_requests.hpp"

#include <vector>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// For a tile whose exponents were written one by one.
template <class Real>
void find_largest(Tile<Real>& tile) {
  const Tag<Real> d;
  for (Index lane = 0; lane < kPanelRows<Real>; lane += kLanes<Real>) {
    auto largest = hn::Set(d, kNoExponent<Real>);
    for (Index c = 0; c < tile.columns; ++c) {
      largest = hn::Max(largest, hn::Load(d, tile.exponents + c * kPanelRows<Real> + lane));
    }
    hn::Store(largest, d, tile.largest + lane);
  }
}

template <class Real>
class TableTiles {
 public:
  /// Up to a panel of rows against `count` of the pass's columns. Subtracting in double lets a
  /// large constant in the cost cancel.
  void fill(const PairPass& pass, const Side& rows, Index first_column, Index count,
            Tile<Real>& tile) {
    const Side columns = pass.columns.slice(first_column, count, 0);
    costs_.resize(kTileColumns * kRows);
    if (pass.cost.kind == CostKind::functor) {
      pass.cost.functor->evaluate_on_host(
          request_tile(pass.cost, rows, 1, columns, kRows, costs_.data()));
    } else if (pass.cost.matrix.holds_floats) {
      read_matrix<float>(pass.cost, rows, columns);
    } else {
      read_matrix<double>(pass.cost, rows, columns);
    }
    const double bits = pass.bits();
    for (Index c = 0; c < tile.columns; ++c) {
      const double potential = c < count ? pass.potential[first_column + c] : -kInfinity;
      for (Index row = 0; row < kRows; ++row) {
        tile.exponents[c * kRows + row] =
            static_cast<Real>(bits * (potential - costs_[c * kRows + row]));
      }
    }
    find_largest(tile);
  }

 private:
  static constexpr Index kRows = kPanelRows<Real>;

  /// Reads along the matrix's own rows, whichever side they are.
  template <class Entry>
  void read_matrix(const CostView& cost, const Side& rows, const Side& columns) {
    const bool transposed = cost.transposed;
    const Side& outer = transposed ? columns : rows;
    const Side& inner = transposed ? rows : columns;
    for (Index o = 0; o < outer.count; ++o) {
      const Entry* line =
          static_cast<const Entry*>(cost.matrix.values) + outer.ids[o] * cost.matrix_columns;
      double* out = &costs_[transposed ? o * kRows : o];
      const Index stride = transposed ? 1 : kRows;
      for (Index n = 0; n < inner.count; ++n) out[n * stride] = line[inner.ids[n]];
    }
  }

  std::vector<double> costs_;
};

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
