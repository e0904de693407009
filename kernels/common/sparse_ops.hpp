#pragma once

// Pairs that are kept in lists, with their costs.

#include "kernels/common/costs.hpp"
#include "kernels/common/log_sum.hpp"

namespace sower::kernels {

/// Keys that sort pairs by their owners, and then by their partners. The shift is at least 32.
struct KeyPairs {
  const Id* owners;
  const Id* partners;
  unsigned shift;
  std::uint64_t* keys;

  SOWER_HD void operator()(Index e) const {
    keys[e] =
        static_cast<std::uint64_t>(owners[e]) << shift | static_cast<std::uint64_t>(partners[e]);
  }
};

struct OwnersOfKeys {
  const std::uint64_t* keys;
  unsigned shift;
  Id* owners;

  SOWER_HD void operator()(Index e) const { owners[e] = static_cast<Id>(keys[e] >> shift); }
};

/// For every kind of cost but `functor`.
struct CostsOfPairs {
  CostView cost;
  Side rows;
  Side columns;
  const Id* row_ids;
  const Id* column_ids;
  double* costs;

  SOWER_HD void operator()(Index e) const {
    costs[e] = pair_cost(cost, rows, row_ids[e], columns, column_ids[e]);
  }
};

/// Each point's softmin over its own list, in doubles. A list is a segment.
struct SoftminOfLists {
  using Totals = LogSum;

  const std::uint64_t* starts;
  const Id* partners;
  const double* costs;
  /// With the log-weights.
  const double* potential;
  double epsilon;
  double* softmin;

  [[nodiscard]] SOWER_HD Index begin(Index point) const {
    return static_cast<Index>(starts[point]);
  }
  [[nodiscard]] SOWER_HD Index end(Index point) const { return begin(point + 1); }
  SOWER_HD void add(LogSum& total, Index /*point*/, Index e) const {
    total = LogSum::join(total, {(potential[partners[e]] - costs[e]) / epsilon, 1});
  }
  SOWER_HD void finish(const LogSum& total, Index point) const {
    softmin[point] = -epsilon * total.value();
  }
};

/// Lists each row's pairs whose cost is above their levels, by no more than `reach`. The others
/// get the row `none`. Called for each row.
struct RetainPairs {
  const std::uint64_t* starts;
  const Id* partners;
  const double* costs;
  const double* row_levels;
  const double* column_levels;
  double reach;
  Id none;
  Id* rows;
  Id* columns;

  SOWER_HD void operator()(Index row) const {
    for (std::uint64_t e = starts[row]; e < starts[row + 1]; ++e) {
      const double excess = costs[e] - row_levels[row] - column_levels[partners[e]];
      rows[e] = excess > 0 && excess <= reach ? static_cast<Id>(row) : none;
      columns[e] = partners[e];
    }
  }
};

}  // namespace sower::kernels
