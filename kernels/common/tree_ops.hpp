#pragma once

// A kd-tree that is nothing but an order of the points: the node of size 2^l that starts at a
// multiple of 2^l splits at its middle. A cut through the tree makes cells of adjacent points.

#include "kernels/common/costs.hpp"
#include "kernels/common/philox.hpp"

#include <cstring>

namespace sower::kernels {

struct SplitAxis {
  int axis;
  double centre;
  double spread;
};

/// For each node of `node_size` points, the axis along which a few of them vary most.
struct ChooseSplitAxes {
  const double* points;
  int dimension;
  const Id* order;
  Index count;
  Index node_size;
  SplitAxis* axes;

  SOWER_HD void operator()(Index node) const {
    const Index first = node * node_size;
    const Index size = lesser(node_size, count - first);
    const Index samples = lesser(size, greater(Index{6}, lesser(Index{64}, size / 16)));
    SplitAxis best{0, 0, -1};
    for (int k = 0; k < dimension; ++k) {
      const double origin = points[Index{order[first]} * dimension + k];
      double sum = 0;
      double squares = 0;
      for (Index s = 1; s < samples; ++s) {
        const double x = points[Index{order[first + s * size / samples]} * dimension + k] - origin;
        sum += x;
        squares += x * x;
      }
      const double spread = squares - sum * sum / static_cast<double>(samples);
      if (spread > best.spread) best = {k, origin, spread};
    }
    axes[node] = {best.axis, best.centre, best.spread > 0 ? std::sqrt(best.spread) : 1};
  }
};

/// The node in the high half of the key, and the coordinate, in sortable bits, in the low half.
struct KeyByAxis {
  const double* points;
  int dimension;
  const Id* order;
  int node_bits;
  const SplitAxis* axes;
  std::uint64_t* keys;

  SOWER_HD void operator()(Index i) const {
    const auto node = static_cast<std::uint64_t>(i >> node_bits);
    const SplitAxis split = axes[node];
    const auto position = static_cast<float>(
        (points[Index{order[i]} * dimension + split.axis] - split.centre) / split.spread);
    std::uint32_t bits = 0;
    memcpy(&bits, &position, sizeof bits);
    constexpr std::uint32_t kSign = 0x80000000;
    keys[i] = node << 32U | ((bits & kSign) != 0 ? ~bits : bits | kSign);
  }
};

/// Joins the halves of each node of 2 * half points, and scores the split between them by the
/// node's mass times its variance (by its mass, without geometry). A node never scores below its
/// children, so the splits above any threshold form a cut.
struct ScoreSplits {
  const double* points;
  int dimension;
  const double* weights;
  Index count;
  Index half;
  /// (mass, mass * variance, mean...) for the node that starts at each even position.
  double* moments;
  /// At the first position of the node's second half.
  double* scores;

  SOWER_HD void operator()(Index node) const {
    const Index stride = dimension + 2;
    const Index first = 2 * node * half;
    const Index middle = first + half;
    double* left = moments + first / 2 * stride;
    if (half == 1) {
      left[0] = weights[first];
      left[1] = 0;
      for (int k = 0; k < dimension; ++k) left[2 + k] = points[first * dimension + k];
      if (first == 0) scores[0] = kInfinity;
    }
    if (middle >= count) return;
    const double* right = moments + middle / 2 * stride;
    const double right_mass = half == 1 ? weights[middle] : right[0];
    const double* right_mean = half == 1 ? points + middle * dimension : right + 2;
    const double mass = left[0] + right_mass;
    const double share = mass > 0 ? right_mass / mass : 0;
    const double apart = distance<CostKind::squared>(left + 2, right_mean, dimension);
    left[1] += (half == 1 ? 0 : right[1]) + left[0] * share * apart;
    left[0] = mass;
    for (int k = 0; k < dimension; ++k) left[2 + k] += share * (right_mean[k] - left[2 + k]);
    scores[middle] = dimension > 0 ? left[1] : mass;
  }
};

/// Total k counts the values above thresholds[k].
struct CountAbove : Summed {
  static constexpr int kThresholds = 3;
  const double* values;
  double thresholds[kThresholds];
  SOWER_HD double operator()(Index i, int k) const { return values[i] > thresholds[k] ? 1 : 0; }
};

struct MarkAbove {
  const double* values;
  double threshold;
  std::uint64_t* marks;
  SOWER_HD void operator()(Index i) const { marks[i] = values[i] > threshold ? 1 : 0; }
};

/// `ranks` is the running sum of the marks at the cells' first points.
struct NumberCells {
  const std::uint64_t* ranks;
  Index count;
  Id* cell_of;
  Id* starts;

  SOWER_HD void operator()(Index i) const {
    cell_of[i] = static_cast<Id>(ranks[i] - 1);
    if (i == 0 || ranks[i] != ranks[i - 1]) starts[ranks[i] - 1] = static_cast<Id>(i);
    if (i == count - 1) starts[ranks[i]] = static_cast<Id>(count);
  }
};

struct SumCells {
  struct Totals {
    double sum = 0;
    SOWER_HD static Totals join(Totals x, Totals y) { return {x.sum + y.sum}; }
  };

  const Id* starts;
  const double* values;
  double* sums;

  [[nodiscard]] SOWER_HD Index begin(Index cell) const { return starts[cell]; }
  [[nodiscard]] SOWER_HD Index end(Index cell) const { return starts[cell + 1]; }
  SOWER_HD void add(Totals& totals, Index /*cell*/, Index i) const { totals.sum += values[i]; }
  SOWER_HD void finish(const Totals& totals, Index cell) const { sums[cell] = totals.sum; }
};

/// One member of each cell, drawn by weight.
struct DrawFromCells {
  const Id* starts;
  const double* weights;
  const double* masses;
  std::uint64_t seed;
  std::uint64_t stream;
  Id* picks;

  SOWER_HD void operator()(Index cell) const {
    const RandomBits bits = philox(seed, stream, static_cast<std::uint64_t>(cell));
    double remaining = unit_interval(bits.row) * masses[cell];
    Id pick = starts[cell];
    for (Id i = starts[cell]; i < starts[cell + 1] && remaining >= 0; ++i) {
      if (weights[i] > 0) pick = i;
      remaining -= weights[i];
    }
    picks[cell] = pick;
  }
};

/// A centroid's bias falls like cells^(-4 / d), and a draw's variance like 1 / cells.
inline constexpr int kMostCentroidDimensions = 4;

/// Replaces each cell's point in `centroids`, unless the cell has no mass or no centre.
struct CellCentroids {
  const Id* starts;
  const double* points;
  int dimension;
  const double* weights;
  const double* masses;
  double* centroids;
  bool on_sphere;

  SOWER_HD void operator()(Index cell) const {
    if (!(masses[cell] > 0)) return;
    double mean[kMostCentroidDimensions] = {};
    for (Index i = starts[cell]; i < starts[cell + 1]; ++i) {
      const double share = weights[i] / masses[cell];
      for (int k = 0; k < dimension; ++k) mean[k] += share * points[i * dimension + k];
    }
    const double length = on_sphere ? std::sqrt(squared_norm(mean, dimension)) : 1;
    if (length < 0.1) return;
    for (int k = 0; k < dimension; ++k) centroids[cell * dimension + k] = mean[k] / length;
  }
};

}  // namespace sower::kernels
