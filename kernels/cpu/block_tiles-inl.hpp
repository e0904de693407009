// The tiles of one task, for a cost of any kind.
#if defined(SOWER_CPU_BLOCK_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SOWER_CPU_BLOCK_TILES_INL
#undef SOWER_CPU_BLOCK_TILES_INL
#else
#define SOWER_CPU_BLOCK_TILES_INL
#endif

#include "kernels/cpu/aligned.hpp"
#include "kernels/cpu/panel_sums-inl.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/table_tiles-inl.hpp"

#include <vector>

HWY_BEFORE_NAMESPACE();
namespace sower::kernels::cpu::HWY_NAMESPACE {

template <class Real>
class BlockTiles {
 public:
  static constexpr Index kRows = kPanelRows<Real>;

  explicit BlockTiles(const BlockTask& task)
      : task_(task),
        pass_(*task.pass),
        dimension_(pass_.cost.dimension),
        panel_count_(divide_up(task.row_count, kRows)),
        panels_(allocate_aligned<Real>(panel_count_ * kRows * dimension_)),
        fill_(choose_filler<Real>(pass_)),
        arc_factor_(static_cast<Real>(pass_.scaling().after)) {
    pack_rows();
  }

  [[nodiscard]] Index panel_count() const { return panel_count_; }

  /// Turns to the run of the task's columns that starts at `first`.
  void move_to(Index first, Tile<Real>& tile) {
    first_ = first;
    count_ = lesser(kTileColumns, task_.column_count - first);
    tile.columns = round_up(count_, kColumnBlock);
    records_ = fetch(task_.column_records, dimension_ + 1, gathered_);
  }

  /// The pass's number for a column of this run.
  [[nodiscard]] Id column(Index c) const {
    return task_.chosen != nullptr ? task_.chosen[first_ + c]
                                   : static_cast<Id>(task_.first_column + first_ + c);
  }

  [[nodiscard]] TileInput<Real> input(Index panel) const {
    return {panels_.get() + panel * kRows * dimension_, records_, dimension_, arc_factor_};
  }

  void fill(Index panel, Tile<Real>& tile) {
    if (fill_ != nullptr) {
      fill_(input(panel), tile);
      return;
    }
    const Index row_count = lesser(kRows, task_.row_count - panel * kRows);
    table_.fill(pass_, pass_.rows.slice(task_.first_row + panel * kRows, row_count, 0),
                task_.first_column + first_, count_, tile);
  }

  /// The records of this run, copied together if they are scattered.
  const Real* fetch(const void* packed, Index stride, std::vector<Real>& scratch) const {
    if (stride == 0) return nullptr;
    const auto* records = static_cast<const Real*>(packed);
    if (task_.chosen == nullptr) return records + (task_.first_column + first_) * stride;
    scratch.resize(kTileColumns * stride);
    for (Index c = 0; c < round_up(count_, kColumnBlock); ++c) {
      const Index j = c < count_ ? task_.chosen[first_ + c] : pass_.columns.count;  // padding
      for (Index k = 0; k < stride; ++k) scratch[c * stride + k] = records[j * stride + k];
    }
    return scratch.data();
  }

 private:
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

  const BlockTask& task_;
  const PairPass& pass_;
  int dimension_;
  Index panel_count_;
  hwy::AlignedFreeUniquePtr<Real[]> panels_;
  TileFiller<Real> fill_;
  Real arc_factor_;
  Index first_ = 0;
  Index count_ = 0;
  const Real* records_ = nullptr;
  std::vector<Real> gathered_;
  TableTiles<Real> table_;
};

/// The running sums of every panel of a task.
template <class Real>
class BlockSums {
 public:
  static constexpr Index kRows = kPanelRows<Real>;

  explicit BlockSums(const BlockTask& task)
      : task_(task), storage_(round_up(task.row_count, kRows) * task.partials.fields) {
    sums_.reserve(divide_up(task.row_count, kRows));
    for (Index row = 0; row < task.row_count; row += kRows)
      sums_.emplace_back(&storage_[row * task.partials.fields], task.partials.fields);
  }

  PanelSums<Real>& operator[](Index panel) { return sums_[panel]; }

  [[nodiscard]] double get(int field, Index row) const {
    return sums_[row / kRows].get(field, row % kRows);
  }

  /// Into the task's partials.
  void store() const {
    for (int field = 0; field < task_.partials.fields; ++field) {
      for (Index row = 0; row < task_.row_count; ++row)
        task_.partials.at(task_.slice, field, task_.first_row + row) = get(field, row);
    }
  }

 private:
  const BlockTask& task_;
  std::vector<double> storage_;
  std::vector<PanelSums<Real>> sums_;
};

}  // namespace sower::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
