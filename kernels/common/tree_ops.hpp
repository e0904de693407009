#pragma once

// A kd-tree that is nothing but an order of the points: the node of size 2^l that starts at a
// multiple of 2^l splits at its middle.

#include "kernels/common/costs.hpp"
#include "kernels/common/sampling.hpp"

#include <cstring>

namespace sower::kernels {

/// Nodes of 2^this points are left unsorted: cells that small are all but exact.
inline constexpr int kLeafBits = 2;
/// A GPU sorts nodes of up to 2^this points in shared memory, down to their leaves.
inline constexpr int kSharedNodeBits = 12;

struct SplitAxis {
  int axis = 0;
  double centre = 0;
  /// The sum of a sample's squared deviations; negative where no axis was tried.
  double variation = -1;

  SOWER_HD static SplitAxis wider(const SplitAxis& x, const SplitAxis& y) {
    return y.variation > x.variation ? y : x;
  }
  [[nodiscard]] SOWER_HD double scale() const { return variation > 0 ? std::sqrt(variation) : 1; }
};

/// The nodes of 2^node_bits points. The last may have fewer.
struct TreeLevel {
  /// A node's axis is chosen from this part of its points, within these bounds.
  static constexpr Index kPointsPerSample = 16;
  static constexpr Index kFewestSamples = 6;
  static constexpr Index kMostSamples = 64;

  const double* points;
  int dimension;
  Id* order;
  Index count;
  int node_bits;

  [[nodiscard]] SOWER_HD Index nodes() const { return divide_up(count, Index{1} << node_bits); }
  [[nodiscard]] SOWER_HD Index half() const { return Index{1} << (node_bits - 1); }
  [[nodiscard]] SOWER_HD Index first_of(Index node) const { return node << node_bits; }
  [[nodiscard]] SOWER_HD Index size_of(Index node) const {
    return lesser(2 * half(), count - first_of(node));
  }

  /// Of every step-th axis from `first_axis`, the one along which a few points vary most.
  [[nodiscard]] SOWER_HD SplitAxis widest_axis(Index node, int first_axis = 0, int step = 1) const {
    const Id* members = order + first_of(node);
    const Index size = size_of(node);
    const Index samples = lesser(
        size, greater(Index{kFewestSamples}, lesser(Index{kMostSamples}, size / kPointsPerSample)));
    SplitAxis best;
    for (int k = first_axis; k < dimension; k += step) {
      const double origin = points[Index{members[0]} * dimension + k];
      double sum = 0;
      double squares = 0;
      for (Index s = 1; s < samples; ++s) {
        const double x = points[Index{members[s * size / samples]} * dimension + k] - origin;
        sum += x;
        squares += x * x;
      }
      best =
          SplitAxis::wider(best, {k, origin, squares - sum * sum / static_cast<double>(samples)});
    }
    return best;
  }

  /// Along the axis, and in the node's own units, so that a float resolves it.
  [[nodiscard]] SOWER_HD float position(Id point, const SplitAxis& split) const {
    const double offset = points[Index{point} * dimension + split.axis] - split.centre;
    return static_cast<float>(
        lesser(greater(offset / split.scale(), -double{FLT_MAX}), double{FLT_MAX}));
  }

  /// Keys sort by position. The low half is the point's number, so they all differ.
  [[nodiscard]] SOWER_HD std::uint64_t key(Id point, const SplitAxis& split) const {
    constexpr std::uint32_t kSign = 0x80000000;
    const float along = position(point, split);
    std::uint32_t bits = 0;
    memcpy(&bits, &along, sizeof bits);
    const std::uint64_t sortable = (bits & kSign) != 0 ? ~bits : bits | kSign;
    return sortable << 32U | static_cast<std::uint32_t>(point);
  }

  SOWER_HD static Id point_of(std::uint64_t key) { return static_cast<Id>(key & 0xFFFFFFFFU); }
};

/// Joins the halves of a node of 2 * half points, and scores the split between them by the node's
/// mass times its variance (by its mass, without geometry). A node never scores below its children,
/// so the splits above any threshold form a cut.
struct ScoreSplits {
  /// The nodes within so many points are joined by one task, while they are in cache.
  static constexpr Index kTilePoints = 1024;

  const double* points;
  int dimension;
  LawView law;
  Index count;
  /// (mass, mass * variance, mean...) for the node that starts at each even position.
  double* moments;
  /// At the first position of the node's second half. Position 0 gets infinity.
  double* scores;

  /// Of the nodes that start in [begin, end), every `lanes`-th from number `lane`. Their halves
  /// must have been joined.
  SOWER_HD void join_nodes(Index half, Index begin, Index end, Index lane = 0,
                           Index lanes = 1) const {
    for (Index first = begin + 2 * half * lane; first < lesser(end, count);
         first += 2 * half * lanes) {
      join(half, first);
    }
  }

  SOWER_HD void join(Index half, Index first) const {
    const Index stride = dimension + 2;
    const Index middle = first + half;
    double* left = moments + first / 2 * stride;
    if (half == 1) {
      left[0] = law[first];
      left[1] = 0;
      for (int k = 0; k < dimension; ++k) left[2 + k] = points[first * dimension + k];
      if (first == 0) scores[0] = kInfinity;
    }
    if (middle >= count) return;
    const double* right = moments + middle / 2 * stride;
    const double right_mass = half == 1 ? law[middle] : right[0];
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

}  // namespace sower::kernels
