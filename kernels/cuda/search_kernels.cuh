#pragma once

// The searches of kernels/common/row_search.hpp. Their passes are in the difference form, but
// for a coarse screen, which is a product on tensor cores.

#include "kernels/common/row_search.hpp"
#include "kernels/cuda/tiles.cuh"

namespace sower::kernels::cuda {

/// A screen, the leaders that RankBounds needs, or a table of costs. One kernel serves them all,
/// which spares code.
template <class Real>
struct SearchLaunch {
  TileInput<Real> input;
  /// As a PassLaunch's.
  const std::uint8_t* matters = nullptr;
  Screen screen{};
  /// Null for a screen. The largest exponent in each pile of a row's columns, pile by pile.
  Real* leaders = nullptr;
  /// In the place of a screen.
  StoreCosts table{};
};

/// Each place in a thread's run of columns is a pile.
template <class Real, class Tiles>
struct FoldLeaders {
  Real leaders[Tiles::kRows][Tiles::kRun];

  template <class ColumnOf>
  __device__ __forceinline__ void operator()(const Real (&exponents)[Tiles::kRows][Tiles::kRun],
                                             const ColumnOf& /*column_of*/) {
#pragma unroll
    for (int r = 0; r < Tiles::kRows; ++r) {
#pragma unroll
      for (int c = 0; c < Tiles::kRun; ++c) leaders[r][c] = greater(leaders[r][c], exponents[r][c]);
    }
  }
};

/// Lists the pairs above their rows' bars, or stores every pair's cost.
template <class Real, class Tiles>
struct FoldScreen {
  using Exponents = Real[Tiles::kRows][Tiles::kRun];

  const SearchLaunch<Real>& launch;
  Index first_row;
  Real bars[Tiles::kRows];

  __device__ __forceinline__ FoldScreen(const SearchLaunch<Real>& search, Index first)
      : launch(search), first_row(first) {
    const PairPass& pass = launch.input.pass;
#pragma unroll
    for (int r = 0; r < Tiles::kRows; ++r) {
      const Index row = first_row + Tiles::row(r);
      const bool has_bar = row < pass.rows.count && launch.screen.bars != nullptr;
      bars[r] =
          static_cast<Real>(has_bar ? pass.exponent_of(row, launch.screen.bars[row]) : kInfinity);
    }
  }

  template <class ColumnOf>
  __device__ __forceinline__ void operator()(const Exponents& exponents,
                                             const ColumnOf& column_of) {
    if (sizeof(Real) == sizeof(double) && launch.table.costs != nullptr) {
      store(exponents, column_of);
      return;
    }
    const Screen& screen = launch.screen;
#pragma unroll
    for (int r = 0; r < Tiles::kRows; ++r) {
      unsigned marks = 0;
#pragma unroll
      for (int c = 0; c < Tiles::kRun; ++c)
        marks |= exponents[r][c] > bars[r] ? 1U << static_cast<unsigned>(c) : 0U;
      for (int c = 0; marks != 0; ++c, marks >>= 1U) {
        if ((marks & 1U) == 0) continue;
        const auto place = static_cast<Index>(atomicAdd(screen.found, 1ULL));
        if (place >= screen.capacity) continue;
        screen.rows[place] = static_cast<Id>(screen.first_row + first_row + Tiles::row(r));
        screen.columns[place] = static_cast<Id>(column_of(c));
      }
    }
  }

  template <class ColumnOf>
  __device__ __forceinline__ void store(const Exponents& exponents,
                                        const ColumnOf& column_of) const {
    const PairPass& pass = launch.input.pass;
    const double unit = -1 / pass.bits();
#pragma unroll
    for (int c = 0; c < Tiles::kRun; ++c) {
#pragma unroll
      for (int r = 0; r < Tiles::kRows; ++r) {
        const Index row = first_row + Tiles::row(r);
        if (row < pass.rows.count && column_of(c) < pass.columns.count)
          launch.table.costs[column_of(c) * pass.rows.count + row] = unit * exponents[r][c];
      }
    }
  }
};

/// Tiles are dealt to the slices in turn, since a row's best columns often lie together.
template <class Real, class Tiles, class Fold>
__device__ __forceinline__ void fold_dealt_tiles(const SearchLaunch<Real>& launch, Index first_row,
                                                 Fold& fold) {
  const Index columns = launch.input.pass.columns.count;
  const Index first_flag = first_row / kCulledRows * divide_up(columns, kTileColumns);
  Tiles tiles(launch.input, first_row);
  for (Index column = Index{blockIdx.y} * Tiles::kColumns; column < columns;
       column += Index{gridDim.y} * Tiles::kColumns) {
    if (launch.matters == nullptr || launch.matters[first_flag + column / kTileColumns] != 0)
      tiles.visit(column, fold);
  }
}

/// The grid is (blocks of rows, slices of columns).
template <class Real, class Tiles>
__global__ void __launch_bounds__(Tiles::kThreads)
    screen_pairs(const __grid_constant__ SearchLaunch<Real> launch) {
  FoldScreen<Real, Tiles> fold(launch, Index{blockIdx.x} * Tiles::kBlockRows);
  fold_dealt_tiles<Real, Tiles>(launch, fold.first_row, fold);
}

/// The same, or the leaders.
template <class Real, class Tiles>
__global__ void __launch_bounds__(Tiles::kThreads)
    search_pairs(const __grid_constant__ SearchLaunch<Real> launch) {
  static_assert(Tiles::kWarpsPerRow == 1);
  const PairPass& pass = launch.input.pass;
  const Index first_row = Index{blockIdx.x} * Tiles::kBlockRows;
  if (launch.leaders == nullptr) {
    FoldScreen<Real, Tiles> fold(launch, first_row);
    fold_dealt_tiles<Real, Tiles>(launch, first_row, fold);
    return;
  }
  FoldLeaders<Real, Tiles> fold{};
#pragma unroll
  for (int r = 0; r < Tiles::kRows; ++r) {
#pragma unroll
    for (int c = 0; c < Tiles::kRun; ++c) fold.leaders[r][c] = static_cast<Real>(-kInfinity);
  }
  fold_dealt_tiles<Real, Tiles>(launch, first_row, fold);
  const Index first_pile =
      (Index{blockIdx.y} * Tiles::kLanesPerRow + threadIdx.x % Tiles::kLanesPerRow) * Tiles::kRun;
#pragma unroll
  for (int r = 0; r < Tiles::kRows; ++r) {
    const Index row = first_row + Tiles::row(r);
    if (row >= pass.rows.count) continue;
#pragma unroll
    for (int c = 0; c < Tiles::kRun; ++c)
      launch.leaders[(first_pile + c) * pass.rows.count + row] = fold.leaders[r][c];
  }
}

/// A row's bound is the rank-th largest of its leaders. It uses them up.
template <class Real>
struct RankLeaders {
  PairPass pass;
  RankBounds search;
  Real* leaders;
  Index piles;

  __device__ void operator()(Index row) const {
    const auto none = static_cast<Real>(-kInfinity);
    Real largest = none;
    for (Index taken = 0; taken < search.rank; ++taken) {
      Index best = row;
      largest = none;
      for (Index at = row; at < piles * pass.rows.count; at += pass.rows.count) {
        if (!(leaders[at] > largest)) continue;
        largest = leaders[at];
        best = at;
      }
      if (largest == none) break;
      leaders[best] = none;
    }
    search.bounds[row] = pass.score_of(row, largest);
  }
};

/// Finds a draw's slice from the pass's partial sums, and then its column in doubles.
struct DrawFromSlices {
  PairPass pass;
  ColumnDraws draws;
  Partials partials;
  Index slice_columns;

  __device__ void operator()(Index draw) const {
    const Index row = first_above(draws.ends, pass.rows.count, static_cast<std::uint64_t>(draw));
    double share = draws.levels[draw];
    const Index slice = choose(0, partials.slices, share, [&](Index k) {
      return partials.at(k, Partials::kReference, row) +
             std::log2(partials.at(k, Partials::kMass, row));
    });
    draws.columns[draw] = -1;
    if (slice < 0) return;
    const Index first = slice * slice_columns;
    const double bits = pass.bits();
    draws.columns[draw] = static_cast<Id>(
        choose(first, lesser(first + slice_columns, pass.columns.count), share, [&](Index j) {
          return bits * (pass.potential[j] - pair_cost(pass.cost, pass.rows, row, pass.columns, j));
        }));
  }

  /// The term at which the sum of 2^exponent passes `share` of its total, or -1 if that is 0.
  /// `share` becomes a share of that term.
  template <class Exponent>
  __device__ static Index choose(Index begin, Index end, double& share, const Exponent& exponent) {
    double largest = -DBL_MAX;
    double total = 0;
    for (Index k = begin; k < end; ++k) {
      const double t = exponent(k);
      const double ratio = std::exp2(-std::fabs(t - largest));
      total = t > largest ? total * ratio + 1 : total + ratio;
      largest = greater(largest, t);
    }
    double left = share * total;
    Index chosen = -1;
    for (Index k = begin; k < end && left >= 0; ++k) {
      const double term = std::exp2(exponent(k) - largest);
      if (term == 0) continue;
      chosen = k;
      share = left / term;
      left -= term;
    }
    return chosen;
  }
};

}  // namespace sower::kernels::cuda
