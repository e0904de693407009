#pragma once

#include "kernels/common/skipping.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/row_sums.cuh"
#include "kernels/cuda/tiles.cuh"

namespace sower::kernels::cuda {

template <class Real>
struct PassLaunch {
  TileInput<Real> input;
  /// Each column's values, padded to a multiple of kMeansPerPass.
  const Real* values = nullptr;
  int value_stride = 0;
  /// Null, or for each kCulledRows rows and kTileColumns columns, whether they matter.
  const std::uint8_t* matters = nullptr;
  Index slice_columns = 0;
  Partials partials{};
  /// Where this launch's first slice is in the partials.
  Index first_slice = 0;
};

template <class Real, int Rows, int Means>
struct FoldRows {
  const Real* values;
  int value_stride;
  RowSums<Real, Means> sums[Rows] = {};
  int folds = 0;

  template <int Count, class ColumnOf>
  __device__ __forceinline__ void operator()(const Real (&exponents)[Rows][Count],
                                             const ColumnOf& column_of) {
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if constexpr (Means > 0) {
        sums[r].add(exponents[r],
                    [&](int c, int k) { return values[column_of(c) * value_stride + k]; });
      } else {
        sums[r].add(exponents[r]);
      }
    }
    if (++folds % kFoldsPerFlush == 0) {
#pragma unroll
      for (auto& row : sums) row.flush();
    }
  }
};

/// The grid is (blocks of rows, slices of columns, groups of means).
template <class Real, class Tiles, int Means>
__global__ void __launch_bounds__(Tiles::kThreads)
    sum_pairs(const __grid_constant__ PassLaunch<Real> launch) {
  const PairPass& pass = launch.input.pass;
  const Index first_row = Index{blockIdx.x} * Tiles::kBlockRows;
  const Index begin = blockIdx.y * launch.slice_columns;
  const Index end = lesser(begin + launch.slice_columns, pass.columns.count);
  const int first_value = static_cast<int>(blockIdx.z) * Means;
  const Index first_flag = first_row / kCulledRows * divide_up(pass.columns.count, kTileColumns);

  Tiles tiles(launch.input, first_row);
  FoldRows<Real, Tiles::kRows, Means> fold{launch.values + first_value, launch.value_stride};
  for (Index column = begin; column < end; column += Tiles::kColumns) {
    if (launch.matters == nullptr || launch.matters[first_flag + column / kTileColumns] != 0) {
      tiles.visit(column, fold);
    }
  }

  const Index slice = launch.first_slice + blockIdx.y * Tiles::kWarpsPerRow + Tiles::warp_in_row();
#pragma unroll
  for (int r = 0; r < Tiles::kRows; ++r) {
    fold.sums[r].template join_lanes<Tiles::kLanesPerRow>();
    const Index row = first_row + Tiles::row(r);
    if (threadIdx.x % Tiles::kLanesPerRow != 0 || row >= pass.rows.count) continue;
#pragma unroll
    for (int field = 0; field < RowSums<Real, Means>::kFields; ++field) {
      const bool is_value = field >= Partials::kValues;
      const int place = is_value ? field + first_value : field;
      if (is_value ? place < launch.partials.fields : first_value == 0) {
        launch.partials.at(slice, place, row) = fold.sums[r].get(field);
      }
    }
  }
}

/// What is proven of each kCulledRows rows.
struct Culling {
  /// For each tile of columns, whether it matters.
  std::uint8_t* matters;
  unsigned long long* pairs_kept;
};

/// The ball around the rows from `first` to `end`, for every thread of the block.
__device__ inline const RowBall& enclose_rows_in_block(const PairPass& pass, Index first,
                                                       Index end) {
  __shared__ RowBall ball;
  const int dimension = pass.cost.dimension;
  const auto row = [&](Index i) { return pass.rows.points + i * dimension; };
  RowBox box = RowBox::of(row(first), dimension);
  for (Index i = first + threadIdx.x; i < end; i += kReduceThreads)
    box = RowBox::join(box, RowBox::of(row(i), dimension));
  box = reduce_block(box, [](const RowBox& x, const RowBox& y) { return RowBox::join(x, y); });
  if (threadIdx.x == 0) ball = box.ball(pass.cost.kind, row(first));
  __syncthreads();
  double reach = 0;
  for (Index i = first + threadIdx.x; i < end; i += kReduceThreads)
    reach = greater(reach, point_cost(pass.cost, ball.centre, row(i)));
  reach = reduce_block(reach, [](double x, double y) { return greater(x, y); });
  if (threadIdx.x == 0) ball.reach = reach;
  __syncthreads();
  return ball;
}

/// Finds the anchor of this block's rows, and then flags the tiles that matter to them.
__device__ inline void cull_tiles(const PairPass& pass, const Culling& culling) {
  static_assert(kReduceThreads == kTileColumns);
  __shared__ double anchor_score;
  __shared__ Index anchor_column;
  const Index first = Index{blockIdx.x} * kCulledRows;
  const Index rows = lesser(Index{kCulledRows}, pass.rows.count - first);
  const RowBall& ball = enclose_rows_in_block(pass, first, first + rows);
  const Index columns = pass.columns.count;
  Anchor anchor;
  for (Index j = threadIdx.x; j < columns; j += kTileColumns) {
    anchor = Anchor::better(anchor, {column_score(pass, ball, j), j});
  }
  anchor = reduce_block(anchor, [](Anchor x, Anchor y) { return Anchor::better(x, y); });
  if (threadIdx.x == 0) {
    anchor_score = anchor.score;
    anchor_column = anchor.column;
  }
  __syncthreads();
  anchor = {anchor_score, anchor_column};

  const Index tiles = divide_up(columns, kTileColumns);
  Index kept = 0;
  for (Index tile = 0; tile < tiles; ++tile) {
    const Index j = tile * kTileColumns + threadIdx.x;
    const bool mine =
        j < columns && column_matters(pass, ball, anchor, j, column_score(pass, ball, j));
    const bool any = __syncthreads_or(static_cast<int>(mine)) != 0;
    if (any) kept += lesser(Index{kTileColumns}, columns - tile * kTileColumns);
    if (threadIdx.x == 0)
      culling.matters[blockIdx.x * tiles + tile] = static_cast<std::uint8_t>(any);
  }
  const Index pairs = kept * rows;
  if (threadIdx.x == 0) culling.pairs_kept[blockIdx.x] = static_cast<unsigned long long>(pairs);
}

/// The first blocks cull, one for each kCulledRows rows, and the others pack the records.
template <class Pack>
__global__ void __launch_bounds__(kTileColumns, kResidentReduceBlocks)
    cull_and_pack(const __grid_constant__ PairPass pass, Culling culling, Index records,
                  const __grid_constant__ Pack pack) {
  const Index record = thread_in_grid() - divide_up(pass.rows.count, kCulledRows) * kTileColumns;
  if (record < 0) {
    cull_tiles(pass, culling);
  } else if (record < records) {
    pack(record);
  }
  // MergeAndCount adds to it.
  if (record == 0) *pass.pairs_kept = 0;
}

/// Adds up the pairs that each block of rows kept, where no slices are merged.
struct CountKeptPairs {
  const unsigned long long* of_blocks;
  unsigned long long* total;

  __device__ void operator()(Index block) const { atomicAdd(total, of_blocks[block]); }
};

/// MergeSlices, which also adds up the pairs that each block of rows kept.
struct MergeAndCount {
  MergeSlices merge;
  /// Null without skipping.
  const unsigned long long* pairs_kept;

  __device__ void operator()(Index row) const {
    merge(row);
    if (pairs_kept != nullptr && row % kCulledRows == 0)
      atomicAdd(merge.pass.pairs_kept, pairs_kept[row / kCulledRows]);
  }
};

}  // namespace sower::kernels::cuda
