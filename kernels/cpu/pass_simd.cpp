#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/devices.hpp"

#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pass_simd.cpp"
#include <hwy/foreach_target.h>  // must precede the per-target headers

#include "kernels/cpu/panel_sums-inl.hpp"
#include "kernels/cpu/table_tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Real>
class BlockSums {
 public:
  static constexpr Index kRows = kPanelRows<Real>;

  explicit BlockSums(const BlockTask& task)
      : task_(task),
        pass_(*task.pass),
        dimension_(pass_.cost.dimension),
        panel_count_(divide_up(task.row_count, kRows)),
        panels_(allocate_aligned<Real>(panel_count_ * kRows * dimension_)),
        storage_(panel_count_ * kRows * task.partials.fields) {
    pack_rows();
    sums_.reserve(panel_count_);
    for (Index panel = 0; panel < panel_count_; ++panel) {
      sums_.emplace_back(&storage_[panel * kRows * task.partials.fields], task.partials.fields);
    }
  }

  void run() {
    const TileFiller<Real> fill = choose_filler<Real>(pass_);
    const auto arc_factor = static_cast<Real>(pass_.scaling().after);
    Tile<Real> tile;
    for (Index first = 0; first < task_.column_count; first += kTileColumns) {
      const Index count = lesser(kTileColumns, task_.column_count - first);
      tile.columns = round_up(count, kColumnBlock);
      const Real* records = fetch(task_.column_records, dimension_ + 1, first, count, records_);
      const Real* values = fetch(task_.value_records, pass_.width, first, count, values_);
      for (Index panel = 0; panel < panel_count_; ++panel) {
        if (fill != nullptr) {
          const TileInput<Real> input{&panels_[panel * kRows * dimension_], records, dimension_,
                                      arc_factor};
          if (try_add_fused(sums_[panel], input, tile)) continue;
          fill(input, tile);
        } else {
          const Index row_count = lesser(kRows, task_.row_count - panel * kRows);
          table_.fill(pass_, pass_.rows.slice(task_.first_row + panel * kRows, row_count, 0),
                      task_.first_column + first, count, tile);
        }
        if (pass_.width > 0) {
          sums_[panel].add(tile, values);
        } else {
          sums_[panel].add(tile);
        }
      }
    }
    for (int field = 0; field < task_.partials.fields; ++field) {
      for (Index row = 0; row < task_.row_count; ++row) {
        task_.partials.at(task_.slice, field, task_.first_row + row) =
            sums_[row / kRows].get(field, row % kRows);
      }
    }
  }

 private:
  bool try_add_fused(PanelSums<Real>& sums, const TileInput<Real>& input, Tile<Real>& tile) const {
    switch (pass_.uses_product() && pass_.width == 0 ? dimension_ : 0) {
      case 1: return sums.template try_add_fused<1>(input, tile);
      case 2: return sums.template try_add_fused<2>(input, tile);
      case 3: return sums.template try_add_fused<3>(input, tile);
      default: return false;
    }
  }

  /// Spare lanes repeat the last row.
  void pack_rows() {
    const double scale = pass_.scaling().before;
    for (Index row = 0; row < panel_count_ * kRows; ++row) {
      const Index point = task_.first_row + lesser(row, task_.row_count - 1);
      for (Index k = 0; k < dimension_; ++k) {
        panels_[(row / kRows * dimension_ + k) * kRows + row % kRows] =
            static_cast<Real>(scale * pass_.rows.points[point * dimension_ + k]);
      }
    }
  }

  /// The records of a run of the task's columns, copied together if they are scattered.
  const Real* fetch(const void* packed, Index stride, Index first, Index count,
                    std::vector<Real>& scratch) const {
    if (stride == 0) return nullptr;
    const auto* records = static_cast<const Real*>(packed);
    if (task_.chosen == nullptr) return records + (task_.first_column + first) * stride;
    scratch.resize(kTileColumns * stride);
    for (Index c = 0; c < round_up(count, kColumnBlock); ++c) {
      const Index column = c < count ? task_.chosen[first + c] : pass_.columns.count;  // padding
      for (Index k = 0; k < stride; ++k) scratch[c * stride + k] = records[column * stride + k];
    }
    return scratch.data();
  }

  const BlockTask& task_;
  const PairPass& pass_;
  int dimension_;
  Index panel_count_;
  hwy::AlignedFreeUniquePtr<Real[]> panels_;
  std::vector<double> storage_;
  std::vector<PanelSums<Real>> sums_;
  std::vector<Real> records_;
  std::vector<Real> values_;
  TableTiles<Real> table_;
};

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
    BlockSums<double>(task).run();
  } else {
    BlockSums<float>(task).run();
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
