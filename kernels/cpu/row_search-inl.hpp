// The searches of kernels/common/row_search.hpp, in a block of rows against all of its columns.
#if defined(SOWER_CPU_ROW_SEARCH_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_ROW_SEARCH_INL
#undef SOWER_CPU_ROW_SEARCH_INL
#else
#define SOWER_CPU_ROW_SEARCH_INL
#endif

#include "kernels/cpu/block_tiles-inl.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "kernels/cpu/found_pairs.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

/// Into `best`, which has room for `rank` vectors: the largest of each lane's `count` values, in
/// descending order. The values are a panel apart.
template <class Real>
void keep_largest(const Real* values, Index count, Index rank, Real* best) {
  const Tag<Real> d;
  std::fill_n(best, rank * kLanes<Real>, static_cast<Real>(-kInfinity));
  for (Index k = 0; k < count; ++k) {
    auto value = hn::Load(d, values + k * kPanelRows<Real>);
    for (Index place = 0; place < lesser(rank, k + 1); ++place) {
      const auto held = hn::Load(d, best + place * kLanes<Real>);
      hn::Store(hn::Max(held, value), d, best + place * kLanes<Real>);
      value = hn::Min(held, value);
    }
  }
}

/// Columns are dealt into piles, and the bound is the rank-th largest of the piles' leaders. That
/// takes no branch, whatever the order of the columns.
template <class Real>
void search_block(const BlockTask& task, const RankBounds& search) {
  constexpr Index kRows = kPanelRows<Real>;
  const Tag<Real> d;
  // With three piles for each rank, about a fifth more columns reach the bound. An odd number
  // stays out of step with the cells of a tree.
  const Index piles = 2 * (3 * search.rank / 2) + 15;
  BlockTiles<Real> tiles(task);
  BlockSums<Real> sums(task);
  const Index size = tiles.panel_count() * piles * kRows;
  const auto leaders = allocate_aligned<Real>(size);
  std::fill_n(leaders.get(), size, static_cast<Real>(-kInfinity));
  Tile<Real> tile;
  for (Index first = 0; first < task.column_count; first += kTileColumns) {
    tiles.move_to(first, tile);
    const Index columns = tile.columns;
    for (Index panel = 0; panel < tiles.panel_count(); ++panel) {
      tiles.fill(panel, tile);
      for (Index c = 0; c < lesser(piles, columns); ++c) {
        Real* pile = &leaders[(panel * piles + (first + c) % piles) * kRows];
        auto low = hn::Load(d, pile);
        auto high = hn::Load(d, pile + kLanes<Real>);
        for (Index dealt = c; dealt < columns; dealt += piles) {
          low = hn::Max(low, hn::Load(d, tile.exponents + dealt * kRows));
          high = hn::Max(high, hn::Load(d, tile.exponents + dealt * kRows + kLanes<Real>));
        }
        hn::Store(low, d, pile);
        hn::Store(high, d, pile + kLanes<Real>);
      }
      sums[panel].add(tile);
    }
  }
  sums.store();
  const auto best = allocate_aligned<Real>(search.rank * kLanes<Real>);
  for (Index row = 0; row < task.row_count; ++row) {
    const Index lane = row % kLanes<Real>;
    if (lane == 0) {
      keep_largest(&leaders[row / kRows * piles * kRows + row % kRows], piles, search.rank,
                   best.get());
    }
    const Index i = task.first_row + row;
    search.bounds[i] = task.pass->score_of(i, best[(search.rank - 1) * kLanes<Real> + lane]);
  }
}

/// A bit for each row of a panel: whether its value exceeds its bar.
template <class Real>
HWY_INLINE std::uint64_t rows_above(const Real* values, Vec<Real> low_bars, Vec<Real> high_bars) {
  static_assert(kPanelRows<Real> <= 64 && std::endian::native == std::endian::little);
  const Tag<Real> d;
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  hn::StoreMaskBits(d, hn::Gt(hn::Load(d, values), low_bars),
                    reinterpret_cast<std::uint8_t*>(&low));
  hn::StoreMaskBits(d, hn::Gt(hn::Load(d, values + kLanes<Real>), high_bars),
                    reinterpret_cast<std::uint8_t*>(&high));
  return low | high << static_cast<unsigned>(kLanes<Real>);
}

template <class Real>
void search_block(const BlockTask& task, const Screen& screen) {
  constexpr Index kRows = kPanelRows<Real>;
  constexpr Index kTilePairs = kTileColumns * kRows;
  const Tag<Real> d;
  BlockTiles<Real> tiles(task);
  std::vector<Real> bars(tiles.panel_count() * kRows, static_cast<Real>(kInfinity));
  for (Index row = 0; row < task.row_count; ++row) {
    const Index i = task.first_row + row;
    bars[row] = static_cast<Real>(task.pass->exponent_of(i, screen.bars[i]));
  }
  std::vector<Id> rows(2 * kTilePairs);
  std::vector<Id> columns(2 * kTilePairs);
  Index held = 0;
  const auto hand_in_held = [&] {
    hand_in(screen, std::span(rows).first(held), std::span(columns).first(held));
    held = 0;
  };
  Tile<Real> tile;
  std::uint64_t marks[kTileColumns];
  Index marked[kTileColumns];
  for (Index first = 0; first < task.column_count; first += kTileColumns) {
    tiles.move_to(first, tile);
    const Index width = tile.columns;
    for (Index panel = 0; panel < tiles.panel_count(); ++panel) {
      tiles.fill(panel, tile);
      const auto low = hn::LoadU(d, &bars[panel * kRows]);
      const auto high = hn::LoadU(d, &bars[panel * kRows + kLanes<Real>]);
      if (rows_above<Real>(tile.largest, low, high) == 0) continue;
      // No branch here, since nothing predicts which columns have a pair.
      Index count = 0;
      for (Index c = 0; c < width; ++c) {
        const std::uint64_t mark = rows_above<Real>(tile.exponents + c * kRows, low, high);
        marks[count] = mark;
        marked[count] = c;
        count += mark != 0 ? 1 : 0;
      }
      for (Index k = 0; k < count; ++k) {
        for (std::uint64_t mark = marks[k]; mark != 0; mark &= mark - 1) {
          rows[held] = static_cast<Id>(screen.first_row + task.first_row + panel * kRows +
                                       std::countr_zero(mark));
          columns[held++] = tiles.column(marked[k]);
        }
      }
      if (held > kTilePairs) hand_in_held();
    }
  }
  hand_in_held();
}

template <class Real>
void search_block(const BlockTask& task, const StoreCosts& table) {
  constexpr Index kRows = kPanelRows<Real>;
  const PairPass& pass = *task.pass;
  const double unit = 1 / pass.bits();
  std::vector<double> norms(task.row_count);
  for (Index row = 0; row < task.row_count; ++row) norms[row] = pass.row_norm(task.first_row + row);
  BlockTiles<Real> tiles(task);
  Tile<Real> tile;
  for (Index first = 0; first < task.column_count; first += kTileColumns) {
    tiles.move_to(first, tile);
    for (Index panel = 0; panel < tiles.panel_count(); ++panel) {
      tiles.fill(panel, tile);
      const Index row = panel * kRows;
      const Index rows = lesser(kRows, task.row_count - row);
      for (Index c = 0; c < lesser(kTileColumns, task.column_count - first); ++c) {
        double* out = table.costs + tiles.column(c) * pass.rows.count + task.first_row + row;
        for (Index r = 0; r < rows; ++r)
          out[r] = norms[row + r] - unit * tile.exponents[c * kRows + r];
      }
    }
  }
}

/// Replaces each row's exponents by the running sum of their powers, on any scale.
template <class Real>
void accumulate_along_rows(Tile<Real>& tile) {
  const Tag<Real> d;
  const Index columns = tile.columns;
  for (Index lane = 0; lane < kPanelRows<Real>; lane += kLanes<Real>) {
    const auto largest = hn::Load(d, tile.largest + lane);
    auto total = hn::Zero(d);
    for (Index c = 0; c < columns; ++c) {
      Real* slot = tile.exponents + c * kPanelRows<Real> + lane;
      total = add_power_of_two<Real>(total, hn::Sub(hn::Load(d, slot), largest));
      hn::Store(total, d, slot);
    }
  }
}

/// Where a running sum of `count` terms passes a share of its total, which is positive.
struct Passing {
  Index term;
  /// Of that term.
  double share;

  template <class RunningSum>
  static Passing find(double share, Index count, const RunningSum& sum_to) {
    // Below the total, so that the term found has mass.
    const double target = lesser(share, 1 - DBL_EPSILON) * sum_to(count - 1);
    Index low = 0;
    for (Index span = count; span > 1; span -= span / 2)
      low += sum_to(low + span / 2 - 1) <= target ? span / 2 : 0;
    const double before = low > 0 ? sum_to(low - 1) : 0;
    return {low, (target - before) / (sum_to(low) - before)};
  }
};

/// The pass notes each row's sum after each tile. Only the tiles that draws fall in are made again.
template <class Real>
void search_block(const BlockTask& task, const ColumnDraws& draws) {
  constexpr Index kRows = kPanelRows<Real>;
  const Index runs = divide_up(task.column_count, kTileColumns);
  BlockTiles<Real> tiles(task);
  BlockSums<Real> sums(task);
  std::vector<Real> references(runs * task.row_count);
  std::vector<double> masses(runs * task.row_count);
  Tile<Real> tile;
  for (Index run = 0; run < runs; ++run) {
    tiles.move_to(run * kTileColumns, tile);
    for (Index panel = 0; panel < tiles.panel_count(); ++panel) {
      tiles.fill(panel, tile);
      sums[panel].add(tile);
    }
    for (Index row = 0; row < task.row_count; ++row) {
      references[run * task.row_count + row] =
          static_cast<Real>(sums.get(Partials::kReference, row));
      masses[run * task.row_count + row] = sums.get(Partials::kMass, row);
    }
  }
  sums.store();

  struct Placed {
    Passing run;
    Index row;
    Index draw;
  };
  std::vector<Placed> placed;
  for (Index row = 0; row < task.row_count; ++row) {
    const double reference = sums.get(Partials::kReference, row);
    const auto sum_to = [&](Index run) {
      constexpr double kVanishingDrop = -2000;
      const Index at = run * task.row_count + row;
      return std::ldexp(masses[at],
                        static_cast<int>(greater(references[at] - reference, kVanishingDrop)));
    };
    const Index i = task.first_row + row;
    for (Index draw = draws.begin(i); draw < draws.end(i); ++draw) {
      draws.columns[draw] = -1;
      if (sums.get(Partials::kMass, row) > 0)
        placed.push_back({Passing::find(draws.levels[draw], runs, sum_to), row, draw});
    }
  }
  const auto tile_of = [](const Placed& one) {
    return one.run.term * kBlockRows + one.row / kRows;
  };
  std::ranges::sort(placed, {}, tile_of);
  for (std::size_t k = 0; k < placed.size(); ++k) {
    const Placed& one = placed[k];
    if (k == 0 || tile_of(one) != tile_of(placed[k - 1])) {
      tiles.move_to(one.run.term * kTileColumns, tile);
      tiles.fill(one.row / kRows, tile);
      accumulate_along_rows(tile);
    }
    const auto sum_to = [&](Index c) {
      return double{tile.exponents[c * kRows + one.row % kRows]};
    };
    draws.columns[one.draw] = tiles.column(Passing::find(one.run.share, tile.columns, sum_to).term);
  }
}

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
