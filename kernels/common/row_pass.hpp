#pragma once

#include "kernels/common/pair_pass.hpp"

namespace sower::kernels {

/// A pass's softmin in doubles, with each row as a segment. The cost has geometry.
struct SoftminOfRows {
  /// exp(largest) * sum
  struct Totals {
    double largest = -DBL_MAX;
    double sum = 0;

    SOWER_HD static Totals join(Totals x, Totals y) {
      const bool first_leads = x.largest >= y.largest;
      const Totals high = first_leads ? x : y;
      const Totals low = first_leads ? y : x;
      return {high.largest, high.sum + std::exp(low.largest - high.largest) * low.sum};
    }
  };

  PairPass pass;
  double inverse_epsilon = 1 / pass.epsilon;

  [[nodiscard]] SOWER_HD static Index begin(Index /*row*/) { return 0; }
  [[nodiscard]] SOWER_HD Index end(Index /*row*/) const { return pass.columns.count; }

  SOWER_HD void add(Totals& totals, Index row, Index j) const {
    const double cost = pair_cost(pass.cost, pass.rows, row, pass.columns, j);
    totals = Totals::join(totals, {(pass.potential[j] - cost) * inverse_epsilon, 1});
  }

  SOWER_HD void finish(const Totals& totals, Index row) const {
    pass.softmin[row] = -pass.epsilon * (totals.largest + std::log(totals.sum));
  }
};

}  // namespace sower::kernels
