#include "kernels/cpu/sparse_passes.hpp"

#include "kernels/buffer.hpp"
#include "kernels/cpu/found_pairs.hpp"
#include "kernels/cpu/sparse_kernels.hpp"
#include "kernels/cpu/tuning.hpp"

#include <algorithm>

namespace sower::kernels::cpu {
namespace {

class CoarseStore {
 public:
  /// level(i) is each point's, and `no_level` the padding's.
  template <class Level>
  CoarseStore(Backend& backend, ThreadPool& pool, const PairPass& pass, const Side& side,
              double no_level, const Level& level)
      : words_a_point_(divide_up(pass.cost.dimension, 2)),
        words_(backend, round_up(side.count, kCoarseBlock) * words_a_point_),
        lengths_(backend, round_up(side.count, kCoarseBlock)),
        levels_(backend, lengths_.size()) {
    const int dimension = pass.cost.dimension;
    const double scale = pass.scaling().before;
    pool.for_each(lengths_.size(), round_up(grain_of_points(dimension), kCoarseBlock),
                  [&](Index i) {
                    const double* point = side.points + lesser(i, side.count - 1) * dimension;
                    const double unit = std::sqrt(squared_norm(point, dimension)) / kCoarseLength;
                    lengths_.data()[i] = static_cast<float>(scale * unit);
                    levels_.data()[i] = static_cast<float>(i < side.count ? level(i) : no_level);
                    pack(i, point, dimension, unit > DBL_MIN ? 1 / unit : 0);
                  });
  }

  [[nodiscard]] Index words_a_point() const { return words_a_point_; }
  [[nodiscard]] CoarsePoints view() const {
    return {words_.data(), lengths_.data(), levels_.data(), lengths_.size()};
  }

 private:
  void pack(Index i, const double* point, int dimension, double factor) {
    std::int32_t* word = words_.data() + (i - i % kCoarseBlock) * words_a_point_ + i % kCoarseBlock;
    const auto half = [&](int k) -> std::uint32_t {
      return k < dimension ? static_cast<std::uint16_t>(std::lrint(factor * point[k])) : 0;
    };
    for (int k = 0; k < dimension; k += 2, word += kCoarseBlock)
      *word = static_cast<std::int32_t>(half(k) | half(k + 1) << 16U);
  }

  Index words_a_point_;
  Buffer<std::int32_t> words_;
  Buffer<float> lengths_;
  Buffer<float> levels_;
};

/// pair(e) is the row and the column of entry e.
template <class Costs, class Pair>
void evaluate_costs(ThreadPool& pool, Index count, const Costs& wanted, const Pair& pair) {
  const int dimension = wanted.cost.dimension;
  if (wanted.cost.kind != CostKind::squared || dimension < kFewestVectorDimensions) {
    pool.for_each(count, grain_of_points(dimension), wanted);
    return;
  }
  constexpr Index kRun = 256;
  pool.run_ranges(count, kRun, [&](Index begin, Index end) {
    const double* x[kRun];
    const double* y[kRun];
    for (Index e = begin; e < end; ++e) {
      const auto [row, column] = pair(e);
      x[e - begin] = wanted.rows.points + row * dimension;
      y[e - begin] = wanted.columns.points + column * dimension;
    }
    squared_distances(x, y, end - begin, dimension, wanted.costs + begin);
  });
}

}  // namespace

void screen_coarsely(Backend& backend, ThreadPool& pool, PairPass pass, const Screen& screen) {
  pass.as_product = true;
  const CoarseStore rows(backend, pool, pass, pass.rows, kInfinity,
                         [&](Index i) { return pass.exponent_of(i, screen.bars[i]); });
  const CoarseStore columns(backend, pool, pass, pass.columns, -kInfinity,
                            [&](Index j) { return pass.column_bias(j); });
  pool.for_each(divide_up(rows.view().count, kCoarseTaskRows), 1, [&](Index task) {
    const Index first = task * kCoarseTaskRows;
    std::vector<Id> found_rows;
    std::vector<Id> found_columns;
    screen_block({rows.view(), columns.view(), rows.words_a_point(), first,
                  lesser(kCoarseTaskRows, rows.view().count - first)},
                 found_rows, found_columns);
    for (Id& row : found_rows) row += static_cast<Id>(screen.first_row);
    hand_in(screen, found_rows, found_columns);
  });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index count, const SoftminOfLists& lists) {
  const Index entries = greater(Index{1}, lists.begin(count));
  const Index grain = greater(Index{1}, kListEntriesPerTask * count / entries);
  pool.run_ranges(count, grain, [&](Index begin, Index end) { sum_lists(lists, begin, end); });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index count, const CostsOfPairs& pairs) {
  evaluate_costs(pool, count, pairs, [&](Index e) {
    return std::pair<Index, Index>(pairs.row_ids[e], pairs.column_ids[e]);
  });
}

void run_tuned(Backend& /*backend*/, ThreadPool& pool, Index count, const TabulateCosts& table) {
  evaluate_costs(pool, count, table, [&](Index e) {
    return std::pair(e / table.columns.count, e % table.columns.count);
  });
}

}  // namespace sower::kernels::cpu
