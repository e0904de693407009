#include "kernels/cpu/passes.hpp"

#include "kernels/buffer.hpp"
#include "kernels/common/skipping.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"

#include <vector>

namespace sower::kernels::cpu {
namespace {

/// Of a task's columns, those that can matter to its rows. The constants let the compiler unroll
/// the distances.
template <bool Squared, int Dimension>
std::vector<Id> cull_columns(const BlockTask& task) {
  PairPass pass = *task.pass;
  if constexpr (Squared) pass.cost.kind = CostKind::squared;
  if constexpr (Dimension > 0) pass.cost.dimension = Dimension;
  const auto column = [&task](Index c) {
    return task.chosen != nullptr ? Index{task.chosen[c]} : task.first_column + c;
  };
  const RowBall ball = enclose_rows(pass, task.first_row, task.row_count);
  std::vector<double> scores(task.column_count);
  for (Index c = 0; c < task.column_count; ++c) scores[c] = column_score(pass, ball, column(c));
  Anchor anchor;
  for (Index c = 0; c < task.column_count; ++c) {
    if (scores[c] > anchor.score) [[unlikely]]
      anchor = {scores[c], column(c)};
  }
  std::vector<Id> kept;
  for (Index c = 0; c < task.column_count; ++c) {
    if (column_matters(pass, ball, anchor, column(c), scores[c]))
      kept.push_back(static_cast<Id>(column(c)));
  }
  return kept;
}

std::vector<Id> cull_columns(const BlockTask& task) {
  if (task.pass->cost.kind != CostKind::squared) return cull_columns<false, 0>(task);
  switch (task.pass->cost.dimension) {
    case 2: return cull_columns<true, 2>(task);
    case 3: return cull_columns<true, 3>(task);
    default: return cull_columns<true, 0>(task);
  }
}

/// Each quarter of the rows inherits what the whole has left, and culls it further.
void sum_with_skipping(BlockTask task, Index span, Index& pairs) {
  const std::vector<Id> kept = cull_columns(task);
  task.chosen = kept.data();
  task.column_count = std::ssize(kept);
  if (task.row_count <= kBlockRows) {
    sum_block(task);
    pairs += task.row_count * task.column_count;
    return;
  }
  const Index end = task.first_row + task.row_count;
  for (; task.first_row < end; task.first_row += span / 4) {
    task.row_count = lesser(span / 4, end - task.first_row);
    sum_with_skipping(task, span / 4, pairs);
  }
}

template <class Real>
void run_pass_in(Backend& backend, ThreadPool& pool, const PairPass& pass) {
  const Index rows = pass.rows.count;
  const Index columns = pass.columns.count;
  const int dimension = pass.cost.dimension;
  const Index padded = round_up(columns + 1, kColumnBlock);
  Buffer<Real> records(backend, padded * (dimension + 1));
  pool.for_each(
      padded, grain_of_points(dimension),
      PackColumns<Real>{
          pass, {pass.columns, dimension, pass.scaling().before, dimension + 1, records.data()}});
  Buffer<Real> values(backend, padded * pass.width);
  if (pass.width > 0) {
    pool.for_each(
        padded, kElementGrain,
        PackPoints<Real>{{columns, pass.values}, pass.width, 1, pass.width, values.data()});
  }

  // A slice would have to cull against its own anchor, which is a poor one for most rows.
  const bool skipping = pass.skip_below > 0;
  Index span = skipping ? kCulledRows : kBlockRows;
  while (span > kBlockRows && rows < span * kFewestTasks / 8) span /= 4;
  const Index blocks = divide_up(rows, span);
  const Index wanted_slices =
      skipping ? 1
               : lesser(divide_up(kFewestTasks, blocks), divide_up(columns, kFewestSliceColumns));
  const Index slice_columns = round_up(divide_up(columns, wanted_slices), kTileColumns);
  Partials partials{.rows = rows,
                    .slices = static_cast<int>(divide_up(columns, slice_columns)),
                    .fields = Partials::fields_for(pass.width)};
  Buffer<double> storage(backend, partials.size());
  partials.data = storage.data();

  std::atomic<Index> evaluated{0};
  const auto run_task = [&](Index number) {
    const Index first_row = number % blocks * span;
    const Index slice = number / blocks;
    const BlockTask task{.pass = &pass,
                         .column_records = records.data(),
                         .value_records = values.data(),
                         .first_row = first_row,
                         .row_count = lesser(span, rows - first_row),
                         .first_column = slice * slice_columns,
                         .column_count = lesser(slice_columns, columns - slice * slice_columns),
                         .partials = partials,
                         .slice = slice};
    if (skipping) {
      Index pairs = 0;
      sum_with_skipping(task, span, pairs);
      evaluated += pairs;
    } else {
      sum_block(task);
    }
  };
  const Index tasks = blocks * partials.slices;
  pool.for_each(tasks, rows * columns < kFewestThreadedPairs ? tasks : 1, run_task);
  pool.for_each(rows, grain_of_points(dimension), MergeSlices{pass, partials});
  if (skipping) *pass.pairs_kept += static_cast<unsigned long long>(evaluated.load());
}

}  // namespace

void run_pass(Backend& backend, ThreadPool& pool, const PairPass& pass) {
  if (pass.arithmetic == Arithmetic::f64) {
    run_pass_in<double>(backend, pool, pass);
  } else {
    run_pass_in<float>(backend, pool, pass);
  }
}

}  // namespace sower::kernels::cpu
