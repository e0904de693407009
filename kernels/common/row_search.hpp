#pragma once

// What a back end can look for in the rows of a pass, at the speed of its tiles. A pair's score is
// potential_j - C_ij, as the pass's arithmetic rounds it.

#include "kernels/common/pair_pass.hpp"

#include <variant>

namespace sower::kernels {

/// For each row, a score that at least `rank` columns reach, and usually not many more; it may be
/// -infinity. The pass's softmin is stored too.
struct RankBounds {
  Index rank = 1;
  double* bounds = nullptr;
};

/// Lists, in any order, the pairs whose score exceeds their row's bar. The softmin is not stored.
struct Screen {
  const double* bars = nullptr;
  /// Of each list. Pairs beyond it are only counted.
  Index capacity = 0;
  Id* rows = nullptr;
  Id* columns = nullptr;
  /// On the device, and 0 at the start.
  unsigned long long* found = nullptr;
  /// Added to the rows' numbers in the list.
  Index first_row = 0;
  /// For the squared cost in floats, without skipping: allows coarse_rounding() too.
  bool is_coarse = false;
};

/// The CPU's coarse screen rounds each point, scaled to this length, to 16-bit integers.
inline constexpr double kCoarseLength = 32000;

/// Times |x|^2 + |y|^2, what a coarse screen may add to a score's error. A tensor core keeps ten
/// bits of each coordinate, and an integer is off by up to a half.
inline double coarse_rounding(int dimension) {
  const double first_order = greater(0x1p-10, std::sqrt(dimension) / kCoarseLength);
  return first_order * (1 + first_order);
}

/// costs[j * rows + i], for a pass in doubles whose potential is 0. The softmin is not stored.
struct StoreCosts {
  double* costs = nullptr;
};

/// For each level, the column at which its row's running sum passes that share of the whole; -1 in
/// a row with no allowed pair. The pass's softmin is stored too.
struct ColumnDraws {
  Index count = 0;
  /// Where each row's draws end.
  const std::uint64_t* ends = nullptr;
  /// In [0, 1).
  const double* levels = nullptr;
  Id* columns = nullptr;

  [[nodiscard]] SOWER_HD Index begin(Index row) const { return row > 0 ? end(row - 1) : 0; }
  [[nodiscard]] SOWER_HD Index end(Index row) const { return static_cast<Index>(ends[row]); }
};

using RowSearch = std::variant<RankBounds, Screen, ColumnDraws, StoreCosts>;

inline bool stores_softmin(const RowSearch& search) {
  return std::holds_alternative<RankBounds>(search) || std::holds_alternative<ColumnDraws>(search);
}

}  // namespace sower::kernels
