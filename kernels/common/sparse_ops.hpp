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

}  // namespace sower::kernels
