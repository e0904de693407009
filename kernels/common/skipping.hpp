#pragma once

// The proof that a column does not matter to a block of rows.
//
// Let the rows lie within a ball about c, let score_j = potential_j - C(c, y_j), and take any
// column as the anchor (the best-scoring one is the most useful). Moving from c to a row x changes
// score_j - score_anchor by 2 <x - c, y_j - y_anchor> under the squared cost, and by at most twice
// the radius under a metric. Since p_i,anchor <= 1, that bounds p_ij for every row of the block.

#include "kernels/common/pair_pass.hpp"

namespace sower::kernels {

/// Beyond this dimension blocks of rows are as wide as the cloud, and nothing can be skipped.
inline constexpr int kMostSkippingDimensions = 6;

struct RowBall {
  double centre[kMostSkippingDimensions];
  /// The largest cost between the centre and a row.
  double reach;
};

/// The bounding box of some rows.
struct RowBox {
  double low[kMostSkippingDimensions];
  double high[kMostSkippingDimensions];

  SOWER_HD static RowBox of(const double* row, int dimension) {
    RowBox box{};
    // A fixed bound unrolls, which keeps the arrays off a GPU thread's stack.
    for (int k = 0; k < kMostSkippingDimensions; ++k) {
      if (k < dimension) box.low[k] = box.high[k] = row[k];
    }
    return box;
  }

  SOWER_HD static RowBox join(RowBox x, const RowBox& y) {
    for (int k = 0; k < kMostSkippingDimensions; ++k) {
      x.low[k] = lesser(x.low[k], y.low[k]);
      x.high[k] = greater(x.high[k], y.high[k]);
    }
    return x;
  }

  /// About its middle, and still without a reach. `row` is one of the rows.
  [[nodiscard]] SOWER_HD RowBall ball(CostKind kind, const double* row) const {
    // A point nearer the sphere's centre has no direction to speak of.
    constexpr double kShortestDirection = 0.1;
    RowBall ball{};
    for (int k = 0; k < kMostSkippingDimensions; ++k) ball.centre[k] = (low[k] + high[k]) / 2;
    if (kind != CostKind::arc) return ball;
    const double length = std::sqrt(squared_norm(ball.centre, 3));
    for (int k = 0; k < 3; ++k)
      ball.centre[k] = length > kShortestDirection ? ball.centre[k] / length : row[k];
    return ball;
  }
};

SOWER_HD RowBall enclose_rows(const PairPass& pass, Index first, Index count) {
  const int dimension = pass.cost.dimension;
  const double* rows = pass.rows.points + first * dimension;
  RowBox box = RowBox::of(rows, dimension);
  for (Index i = 1; i < count; ++i)
    box = RowBox::join(box, RowBox::of(rows + i * dimension, dimension));
  RowBall ball = box.ball(pass.cost.kind, rows);
  for (Index i = 0; i < count; ++i) {
    ball.reach = greater(ball.reach, point_cost(pass.cost, ball.centre, rows + i * dimension));
  }
  return ball;
}

SOWER_HD double column_score(const PairPass& pass, const RowBall& ball, Index j) {
  return pass.potential[j] -
         point_cost(pass.cost, ball.centre, pass.columns.points + j * pass.cost.dimension);
}

struct Anchor {
  double score = -kInfinity;
  Index column = 0;

  SOWER_HD static Anchor better(Anchor x, Anchor y) {
    return y.score > x.score || (y.score == x.score && y.column < x.column) ? y : x;
  }
};

SOWER_HD bool column_matters(const PairPass& pass, const RowBall& ball, const Anchor& anchor,
                             Index j, double score) {
  const double gap = anchor.score - score - pass.skip_below * pass.epsilon;
  if (gap <= 0) return true;
  if (pass.cost.kind != CostKind::squared) return gap <= 2 * ball.reach;
  const int dimension = pass.cost.dimension;
  const double apart =
      distance<CostKind::squared>(pass.columns.points + j * dimension,
                                  pass.columns.points + anchor.column * dimension, dimension);
  return gap * gap <= 4 * ball.reach * apart;
}

}  // namespace sower::kernels
