#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/devices.hpp"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pass_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/block_tiles-inl.hpp"
#include "kernels/cpu/row_search-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
bool try_add_fused(const PairPass& pass, PanelSums<Real>& sums, const TileInput<Real>& input,
                   Tile<Real>& tile) {
  switch (pass.uses_product() && pass.width == 0 ? input.dimension : 0) {
    case 1: return sums.template try_add_fused<1>(input, tile);
    case 2: return sums.template try_add_fused<2>(input, tile);
    case 3: return sums.template try_add_fused<3>(input, tile);
    default: return false;
  }
}

template <class Real>
void sum_block_in(const BlockTask& task) {
  if (const RowSearch* search = task.search) {
    if (const auto* bounds = std::get_if<RankBounds>(search)) search_block<Real>(task, *bounds);
    if (const auto* screen = std::get_if<Screen>(search)) search_block<Real>(task, *screen);
    if (const auto* draws = std::get_if<ColumnDraws>(search)) search_block<Real>(task, *draws);
    if (const auto* table = std::get_if<StoreCosts>(search)) search_block<Real>(task, *table);
    return;
  }
  const PairPass& pass = *task.pass;
  BlockTiles<Real> tiles(task);
  BlockSums<Real> sums(task);
  std::vector<Real> gathered_values;
  Tile<Real> tile;
  for (Index first = 0; first < task.column_count; first += kTileColumns) {
    tiles.move_to(first, tile);
    const Real* values = tiles.fetch(task.value_records, pass.width, gathered_values);
    for (Index panel = 0; panel < tiles.panel_count(); ++panel) {
      if (try_add_fused(pass, sums[panel], tiles.input(panel), tile)) continue;
      tiles.fill(panel, tile);
      if (pass.width > 0) {
        sums[panel].add(tile, values);
      } else {
        sums[panel].add(tile);
      }
    }
  }
  sums.store();
}

/// Lanes are lines, so that one squared gap serves a whole panel.
template <class Real>
void sum_panel_of_lines(const AxisPass& pass, Index first_line, Index lines) {
  constexpr Index kRows = kPanelRows<Real>;
  const Tag<Real> d;
  const Index length = round_up(pass.from_count, kColumnBlock);
  const auto inputs = allocate_aligned<Real>(length * kRows);
  for (Index row = 0; row < kRows; ++row) {
    const double* in =
        pass.in + pass.offset(first_line + lesser(row, lines - 1), 0, pass.from_count);
    for (Index j = 0; j < length; ++j) {
      inputs[j * kRows + row] =
          static_cast<Real>(j < pass.from_count ? kLog2E * in[j * pass.inner] : -kInfinity);
    }
  }
  Index starts[kRows];
  for (Index row = 0; row < lines; ++row)
    starts[row] = pass.offset(first_line + row, 0, pass.to_count);

  const double bits = kLog2E / pass.epsilon;
  std::vector<Real> costs(length);
  Tile<Real> tile;
  double storage[2 * kRows];
  for (Index i = 0; i < pass.to_count; ++i) {
    for (Index j = 0; j < pass.from_count; ++j) {
      costs[j] =
          static_cast<Real>(bits * (pass.to[i] - pass.from[j]) * (pass.to[i] - pass.from[j]));
    }
    PanelSums<Real> sums(storage, 2);
    for (Index first = 0; first < length; first += kTileColumns) {
      const Index columns = tile.columns = lesser(kTileColumns, length - first);
      Vec<Real> largest[4];
      for (auto& vector : largest) vector = hn::Set(d, kNoExponent<Real>);
      for (Index c = 0; c < columns; c += 2) {
#pragma GCC unroll 4
        for (Index v = 0; v < 4; ++v) {
          const Index at = c * kRows + v * kLanes<Real>;
          const auto t = hn::Sub(hn::Load(d, &inputs[first * kRows + at]),
                                 hn::Set(d, costs[first + c + v / 2]));
          hn::Store(t, d, tile.exponents + at);
          largest[v] = hn::Max(largest[v], t);
        }
      }
      hn::Store(hn::Max(largest[0], largest[2]), d, tile.largest);
      hn::Store(hn::Max(largest[1], largest[3]), d, tile.largest + kLanes<Real>);
      sums.add(tile);
    }
    for (Index row = 0; row < lines; ++row) {
      pass.out[starts[row] + i * pass.inner] =
          pass.out_scale *
          (kLn2 * sums.get(Partials::kReference, row) + std::log(sums.get(Partials::kMass, row)));
    }
  }
}

template <class Real>
void sum_lines_in(const AxisPass& pass, Index first_line) {
  const Index end = lesser(first_line + kAxisLines, pass.lines());
  for (Index line = first_line; line < end; line += kPanelRows<Real>) {
    sum_panel_of_lines<Real>(pass, line, lesser(kPanelRows<Real>, end - line));
  }
}

}  // namespace

void sum_block(const BlockTask& task) {
  if (task.pass->arithmetic == Arithmetic::f64) {
    sum_block_in<double>(task);
  } else {
    sum_block_in<float>(task);
  }
}

void sum_lines(const AxisPass& pass, Index first_line) {
  if (pass.arithmetic == Arithmetic::f64) {
    sum_lines_in<double>(pass, first_line);
  } else {
    sum_lines_in<float>(pass, first_line);
  }
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sower::kernels {
namespace cpu {

HWY_EXPORT(sum_block);
HWY_EXPORT(sum_lines);
HWY_EXPORT(target_name);

void sum_block(const BlockTask& task) { HWY_DYNAMIC_DISPATCH(sum_block)(task); }

void sum_lines(const AxisPass& pass, Index first_line) {
  HWY_DYNAMIC_DISPATCH(sum_lines)(pass, first_line);
}

const char* target_name() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace cpu

std::string cpu_simd_target() { return cpu::target_name(); }

}  // namespace sower::kernels
#endif
