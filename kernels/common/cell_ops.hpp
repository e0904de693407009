#pragma once

// A cut through the tree of tree_ops.hpp makes cells of adjacent points. A problem's two clouds are
// cut by the same launches, which visit point i of both; a side may be empty.

#include "kernels/common/input_ops.hpp"
#include "kernels/common/sampling.hpp"

#include <bit>

namespace sower::kernels {

/// The high word of a positive double, and otherwise 0: a logarithm, at no cost.
SOWER_HD std::int32_t grade_of(double value) {
  return value > 0 ? static_cast<std::int32_t>(bits_of(value) >> 32U) : 0;
}

/// And 0 for grade 0.
inline double largest_of_grade(std::int32_t grade) {
  const std::uint64_t next = (static_cast<std::uint64_t>(grade) + 1) << 32U;
  return grade > 0 ? std::bit_cast<double>(next - 1) : 0;
}

/// For each side, the values of a higher grade are above the threshold.
struct Thresholds {
  std::int32_t grades[2];
};

/// One round of the search for the lowest threshold that at most `wanted` values are above. Each
/// round lowers it by a few of its steps, and the next takes finer ones.
struct LowerThresholds {
  /// The search covers a factor of 2^128 below the largest value, and ends within 3%.
  static constexpr int kRounds = 3;
  static constexpr int kRangeBits = 27;
  static constexpr int kBitsPerRound = 4;
  static constexpr int kSteps = 1 << kBitsPerRound;

  struct Side {
    Index count = 0;
    const double* values = nullptr;
    /// Where the search starts.
    const double* largest = nullptr;
    Index wanted = 0;
  };

  struct Totals {
    /// The values above the threshold, if it were k steps lower.
    std::int32_t above[2][kSteps] = {};

    SOWER_HD static Totals join(Totals x, const Totals& y) {
      for (int s = 0; s < 2; ++s) {
        for (int k = 0; k < kSteps; ++k) x.above[s][k] += y.above[s][k];
      }
      return x;
    }
  };

  Side sides[2];
  int round;
  Thresholds* thresholds;

  [[nodiscard]] SOWER_HD std::int32_t step() const {
    return 1 << (kRangeBits - (round + 1) * kBitsPerRound);
  }
  [[nodiscard]] SOWER_HD std::int32_t start(int s) const {
    return round == 0 ? grade_of(*sides[s].largest) : thresholds->grades[s];
  }

  SOWER_HD void add(Totals& totals, Index i) const {
    for (int s = 0; s < 2; ++s) {
      if (i >= sides[s].count) continue;
      const std::int32_t grade = grade_of(sides[s].values[i]);
      const std::int32_t shortfall = start(s) - grade;
      if (grade == 0 || shortfall >= kSteps * step()) continue;
      for (int k = 0; k < kSteps; ++k) totals.above[s][k] += shortfall < k * step() ? 1 : 0;
    }
  }

  SOWER_HD void finish(const Totals& totals) const {
    for (int s = 0; s < 2; ++s) {
      int steps = 0;
      for (int k = 1; k < kSteps; ++k) steps += totals.above[s][k] <= sides[s].wanted ? 1 : 0;
      thresholds->grades[s] = sides[s].count > 0 ? greater(start(s) - steps * step(), 0) : 0;
    }
  }
};

/// Each side's count of cells is in its own half of a word, so that one running sum serves both.
SOWER_HD Id count_of_side(std::uint64_t counts, int side) {
  return static_cast<Id>(counts >> (32U * static_cast<unsigned>(side)) & 0xFFFFFFFFU);
}

/// Counts one cell at each cell's first point.
struct MarkCells {
  struct Side {
    Index count = 0;
    /// Null for a cell at every point.
    const double* scores = nullptr;
    /// A point whose pin is positive is cut off from both its neighbours.
    const double* pins = nullptr;
  };

  Side sides[2];
  const Thresholds* thresholds;
  std::uint64_t* marks;

  [[nodiscard]] SOWER_HD std::uint64_t starts_cell(const Side& side, int s, Index i) const {
    const bool starts = i < side.count && (i == 0 || side.scores == nullptr ||
                                           grade_of(side.scores[i]) > thresholds->grades[s] ||
                                           side.pins[i] > 0 || side.pins[i - 1] > 0);
    return starts ? 1 : 0;
  }

  SOWER_HD void operator()(Index i) const {
    marks[i] = starts_cell(sides[0], 0, i) | starts_cell(sides[1], 1, i) << 32U;
  }
};

/// `ranks` is the running sum of MarkCells' marks.
struct NumberCells {
  struct Side {
    Index count = 0;
    Id* cell_of = nullptr;
    Id* starts = nullptr;
  };

  Side sides[2];
  const std::uint64_t* ranks;

  SOWER_HD void operator()(Index i) const {
    for (int s = 0; s < 2; ++s) {
      const Side& side = sides[s];
      if (i >= side.count) continue;
      const Id cell = side.cell_of[i] = count_of_side(ranks[i], s) - 1;
      if (i == 0 || count_of_side(ranks[i - 1], s) == cell) side.starts[cell] = static_cast<Id>(i);
      if (i == side.count - 1) side.starts[cell + 1] = static_cast<Id>(side.count);
    }
  }
};

/// A centroid's bias falls like cells^(-4 / d), and a draw's variance like 1 / cells.
inline constexpr int kMostCentroidDimensions = 4;

/// Draws a member of each cell by `law`, and stores the point that stands for the cell.
struct RepresentCells {
  /// A shorter mean of unit vectors has no direction to speak of.
  static constexpr double kShortestMeanOnSphere = 0.1;
  /// Below this mass, its products with the coordinates may underflow.
  static constexpr double kLightestCentroid = 1e-200;

  /// The draw is a race: each member finishes after an exponential time whose rate is its odds.
  struct Totals {
    double mass = 0;
    double moments[kMostCentroidDimensions] = {};
    double potential = 0;
    double best_time = kInfinity;
    /// Negative until a member with mass is met.
    Id winner = -1;
    Id members = 0;

    SOWER_HD static Totals join(Totals x, const Totals& y) {
      x.mass += y.mass;
      for (int k = 0; k < kMostCentroidDimensions; ++k) x.moments[k] += y.moments[k];
      x.potential += y.potential;
      x.members += y.members;
      if (x.winner < 0 || y.best_time < x.best_time) {
        x.best_time = y.best_time;
        x.winner = y.winner;
      }
      return x;
    }
  };

  /// The fine cloud has points or ids, and so has the coarse one. The potentials may be null.
  struct Fine {
    const double* points;
    const Id* ids;
    const double* log_weights;
    const double* potential;
  };
  struct Coarse {
    double* points;
    double* squared_norms;
    Id* ids;
    double* weights;
    double* log_weights;
    double* potential;
    Id* picks;
    /// How many of the cell's points have mass.
    double* members;
  };

  const Id* starts;
  int dimension;
  Fine fine;
  LawView law;
  /// Whether `law` differs from the weights. Only the log-weights are then stored: importance
  /// weights, which do not sum to 1.
  bool reweighs;
  bool as_centroids;
  bool on_sphere;
  std::uint64_t salt;
  Coarse coarse;

  [[nodiscard]] SOWER_HD Index begin(Index cell) const { return starts[cell]; }
  [[nodiscard]] SOWER_HD Index end(Index cell) const { return starts[cell + 1]; }

  SOWER_HD void add(Totals& totals, Index /*cell*/, Index i) const {
    const double odds = law[i];
    if (!(odds > 0)) return;
    totals.mass += odds;
    ++totals.members;
    if (as_centroids) {
      // A fixed bound unrolls, which keeps the array off a GPU thread's stack.
      for (int k = 0; k < kMostCentroidDimensions; ++k) {
        if (k < dimension) totals.moments[k] += odds * fine.points[i * dimension + k];
      }
      if (fine.potential != nullptr) totals.potential += odds * fine.potential[i];
    }
    const double uniform =
        unit_interval(scramble(salt + static_cast<std::uint64_t>(i) * kGoldenStep));
    // -log(1 - u) >= u, which spares most members the logarithm.
    if (uniform >= totals.best_time * odds) return;
    const double time = -std::log1p(-uniform) / odds;
    if (totals.winner >= 0 && time >= totals.best_time) return;
    totals.best_time = time;
    totals.winner = static_cast<Id>(i);
  }

  SOWER_HD void finish(const Totals& totals, Index cell) const {
    const Index pick = totals.winner < 0 ? starts[cell] : totals.winner;
    coarse.picks[cell] = static_cast<Id>(pick);
    coarse.members[cell] = totals.members;
    coarse.weights[cell] = totals.mass;
    coarse.log_weights[cell] = std::log(totals.mass);
    if (reweighs && totals.mass > 0)
      coarse.log_weights[cell] += fine.log_weights[pick] - std::log(law[pick]);
    if (fine.ids != nullptr) coarse.ids[cell] = fine.ids[pick];
    if (fine.potential != nullptr) coarse.potential[cell] = fine.potential[pick];
    if (dimension == 0) return;
    double* point = coarse.points + cell * dimension;
    for (int k = 0; k < dimension; ++k) point[k] = fine.points[pick * dimension + k];
    if (as_centroids && totals.members > 1 && totals.mass > kLightestCentroid)
      move_to_centroid(totals, cell);
    coarse.squared_norms[cell] = squared_norm(point, dimension);
  }

  SOWER_HD void move_to_centroid(const Totals& totals, Index cell) const {
    double mean[kMostCentroidDimensions];
    for (int k = 0; k < kMostCentroidDimensions; ++k) mean[k] = totals.moments[k] / totals.mass;
    const double length = on_sphere ? std::sqrt(squared_norm(mean, kMostCentroidDimensions)) : 1;
    if (length < kShortestMeanOnSphere) return;
    for (int k = 0; k < kMostCentroidDimensions; ++k) {
      if (k < dimension) coarse.points[cell * dimension + k] = mean[k] / length;
    }
    if (fine.potential != nullptr) coarse.potential[cell] = totals.potential / totals.mass;
  }
};

}  // namespace sower::kernels
