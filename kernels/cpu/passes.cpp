#include "kernels/cpu/passes.hpp"

#include "kernels/buffer.hpp"
#include "kernels/common/skipping.hpp"
#include "kernels/cpu/simd_kernels.hpp"
#include "kernels/cpu/tuning.hpp"

#include <algorithm>
#include <vector>

namespace sower::kernels::cpu {
namespace {

/// Of a task's columns, those that can matter to its rows. The constants let the compiler unroll
/// the distances, and drop the tests for a potential that run_pass has already summed.
template <bool Squared, int Dimension>
std::vector<Id> cull_columns(const BlockTask& task) {
  PairPass pass = *task.pass;
  pass.potential = {pass.potential.values};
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
void run_pass_in(Backend& backend, ThreadPool& pool, const PairPass& pass,
                 const RowSearch* search) {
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
      skipping || search != nullptr
          ? 1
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
                         .slice = slice,
                         .search = search};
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
  if (search == nullptr || stores_softmin(*search))
    pool.for_each(rows, grain_of_points(dimension), MergeSlices{pass, partials});
  if (skipping) *pass.pairs_kept = static_cast<unsigned long long>(evaluated.load());
}

template <class Real>
void run_strips_in(Backend& backend, ThreadPool& pool, const PairPass& pass) {
  const Index rows = pass.rows.count;
  const Index columns = pass.columns.count;
  const int dimension = pass.cost.dimension;
  const Index padded = round_up(columns, kStripBlock);
  const double scale = pass.scaling().before;
  Buffer<Real> blocks(backend, padded * (dimension + 1));
  pool.for_each(padded, grain_of_points(dimension), [&](Index j) {
    Real* lane = blocks.data() + j / kStripBlock * kStripBlock * (dimension + 1) + j % kStripBlock;
    for (Index k = 0; k < dimension; ++k) {
      lane[k * kStripBlock] =
          j < columns ? static_cast<Real>(scale * pass.columns.points[j * dimension + k]) : 0;
    }
    lane[dimension * kStripBlock] =
        static_cast<Real>(j < columns ? pass.column_bias(j) : -kInfinity);
  });

  const Index span = round_up(divide_up(rows, kMostStripTasks), kBlockRows);
  const Index tasks = divide_up(rows, span);
  Buffer<double> parts(backend, tasks * padded);
  pool.for_each(tasks, rows * columns < kFewestThreadedPairs ? tasks : 1, [&](Index task) {
    sum_strips({&pass, blocks.data(), task * span, lesser(span, rows - task * span),
                parts.data() + task * padded});
  });
  pool.run_ranges(columns, kElementGrain / 4, [&](Index begin, Index end) {
    for (Index task = 0; task < tasks; ++task) {
      const double* part = parts.data() + task * padded;
      for (Index j = begin; j < end; ++j) pass.column_masses[j] += part[j];
    }
  });
}

}  // namespace

bool fits_strips(const PairPass& pass) {
  if (pass.cost.kind == CostKind::matrix) {
    const std::span ids(pass.columns.ids, pass.columns.count);
    return !pass.cost.transposed && pass.width == 0 && pass.columns.count >= kFewestStripColumns &&
           std::ranges::adjacent_find(ids, [](Id x, Id y) { return y != x + 1; }) == ids.end();
  }
  const Index bytes = pass.arithmetic == Arithmetic::f64 ? 8 : 4;
  return pass.uses_product() && pass.width == 0 && pass.columns.count >= kFewestStripColumns &&
         pass.columns.count * (pass.cost.dimension + kStripRows + 2) * bytes <= kMostStripBytes;
}

void run_pass(Backend& backend, ThreadPool& pool, PairPass pass, const RowSearch* search) {
  // Culling reads a column's potential again for every block of rows, so it is summed only once.
  Buffer<double> summed(backend, pass.skip_below > 0 ? pass.columns.count : 0);
  if (pass.skip_below > 0) {
    pool.for_each(pass.columns.count, kElementGrain,
                  StorePotential{pass.potential, 1, summed.data()});
    pass.potential = {summed.data()};
  }
  const bool doubles = pass.arithmetic == Arithmetic::f64;
  if (pass.column_masses != nullptr) {
    // A matrix is read in doubles, so that a large constant in it cancels.
    (doubles || pass.cost.kind == CostKind::matrix ? run_strips_in<double>
                                                   : run_strips_in<float>)(backend, pool, pass);
  } else if (doubles) {
    run_pass_in<double>(backend, pool, pass, search);
  } else {
    run_pass_in<float>(backend, pool, pass, search);
  }
}

}  // namespace sower::kernels::cpu
