#pragma once

// Positive Gaussian gridding: points are spread onto nodes, the nodes meet one axis at a time, and
// points gather from nodes again. See docs/operators.md. Nodes hold logarithms.

#include "kernels/common/log_sum.hpp"
#include "kernels/common/pair_pass.hpp"

namespace sower::kernels {

inline constexpr int kGriddedAxes = 3;

struct Box {
  double low[kGriddedAxes] = {};
  double high[kGriddedAxes] = {};

  [[nodiscard]] SOWER_HD bool holds(const double* point, int dimension) const {
    bool inside = true;
    for (int k = 0; k < kGriddedAxes; ++k) {
      if (k < dimension) inside &= point[k] >= low[k] && point[k] <= high[k];
    }
    return inside;
  }
};

/// Total 2 k is the largest coordinate k, and the next is minus the smallest.
struct FurthestCoordinates : Maximised {
  const double* points;
  int dimension;

  SOWER_HD double operator()(Index i, int k) const {
    return (k % 2 == 0 ? 1 : -1) * points[i * dimension + k / 2];
  }
};

/// Total k counts the points outside box k.
struct CountOutside : Summed {
  const double* points;
  int dimension;
  const Box* boxes;

  SOWER_HD double operator()(Index i, int k) const {
    return boxes[k].holds(points + i * dimension, dimension) ? 0 : 1;
  }
};

/// Nodes are one apart and symmetric about 0. The points of a bin share one window of them.
struct LatticeAxis {
  /// Negative for an axis that the points lack, which has a single node.
  int coordinate = -1;
  int window = 1;
  int bin_width = 1;
  int bins = 1;
  double middle = 0;
  double scale = 0;
  /// A node's logarithm gains this times its squared position.
  double bend = 0;

  [[nodiscard]] SOWER_HD int nodes() const { return (bins - 1) * bin_width + window; }
  [[nodiscard]] SOWER_HD double node(int n) const { return n - (nodes() - 1) / 2.0; }
  [[nodiscard]] SOWER_HD double bend_at(int n) const { return bend * node(n) * node(n); }
  [[nodiscard]] SOWER_HD double position(const double* point) const {
    return coordinate < 0 ? 0 : scale * (point[coordinate] - middle);
  }
  [[nodiscard]] SOWER_HD int bin_of(const double* point) const {
    const double bin = position(point) / bin_width + bins / 2.0;
    return static_cast<int>(lesser(greater(bin, 0.0), bins - 1.0));
  }
  /// The bins whose windows have that node.
  [[nodiscard]] SOWER_HD int first_bin_at(int n) const {
    return n < window ? 0 : (n - window) / bin_width + 1;
  }
  [[nodiscard]] SOWER_HD int last_bin_at(int n) const { return lesser(n / bin_width, bins - 1); }
};

/// The nodes of one side. Bins and nodes are numbered by group, and then by z, y and x.
struct Lattice {
  int dimension = 0;
  Index groups = 1;
  /// Points outside it are left out.
  Box box{};
  LatticeAxis z{};
  LatticeAxis y{};
  LatticeAxis x{};
  /// A point's weight at a node is exp(-sharpness * their squared distance).
  double sharpness = 0;

  [[nodiscard]] SOWER_HD Index bins() const { return groups * z.bins * y.bins * x.bins; }
  [[nodiscard]] SOWER_HD Index nodes() const { return groups * z.nodes() * y.nodes() * x.nodes(); }

  /// Of a bin, or of a node.
  struct Place {
    Index group;
    int z;
    int y;
    int x;
  };
  [[nodiscard]] SOWER_HD Index bin_number(const Place& bin) const {
    return ((bin.group * z.bins + bin.z) * y.bins + bin.y) * x.bins + bin.x;
  }
  [[nodiscard]] SOWER_HD Index node_number(const Place& node) const {
    return ((node.group * z.nodes() + node.z) * y.nodes() + node.y) * x.nodes() + node.x;
  }
  [[nodiscard]] SOWER_HD Place node_place(Index number) const {
    return unravel(number, z.nodes(), y.nodes(), x.nodes());
  }
  /// The first node of a bin's window.
  [[nodiscard]] SOWER_HD Place corner(Index bin) const {
    const Place at = unravel(bin, z.bins, y.bins, x.bins);
    return {at.group, at.z * z.bin_width, at.y * y.bin_width, at.x * x.bin_width};
  }
  [[nodiscard]] SOWER_HD double bend_at(const Place& node) const {
    return z.bend_at(node.z) + y.bend_at(node.y) + x.bend_at(node.x);
  }
  [[nodiscard]] SOWER_HD double log_weight(const double* point, const Place& node) const {
    const double dz = z.position(point) - z.node(node.z);
    const double dy = y.position(point) - y.node(node.y);
    const double dx = x.position(point) - x.node(node.x);
    return -sharpness * (dz * dz + dy * dy + dx * dx);
  }

  SOWER_HD static Place unravel(Index number, int depth, int height, int width) {
    const Index line = number / width;
    const Index plane = line / height;
    return {plane / depth, static_cast<int>(plane % depth), static_cast<int>(line % height),
            static_cast<int>(number % width)};
  }
};

/// Each point's key for sorting: its bin, or one past the last if it is outside.
struct KeyByBin {
  Lattice lattice;
  const double* points;
  /// Where each group ends; null for a single one.
  const std::uint64_t* group_ends;
  /// A sort may spread its work by the keys' top bits.
  unsigned shift;
  std::uint64_t* keys;

  SOWER_HD void operator()(Index i) const {
    const double* point = points + i * lattice.dimension;
    Index bin = lattice.bins();
    if (lattice.box.holds(point, lattice.dimension)) {
      const Index group = group_ends != nullptr ? first_above(group_ends, lattice.groups,
                                                              static_cast<std::uint64_t>(i))
                                                : 0;
      bin = lattice.bin_number(
          {group, lattice.z.bin_of(point), lattice.y.bin_of(point), lattice.x.bin_of(point)});
    }
    keys[i] = static_cast<std::uint64_t>(bin) << shift;
  }
};

/// The points inside a lattice's box, bin by bin.
struct BinnedPoints {
  Lattice lattice;
  Index count;
  const double* points;
  /// Each one's number in its cloud.
  const Id* order;
  /// Of each bin, and then the count.
  const std::uint64_t* starts;

  [[nodiscard]] SOWER_HD const double* point(Index p) const {
    return points + p * lattice.dimension;
  }
  [[nodiscard]] SOWER_HD Index start(Index bin) const { return static_cast<Index>(starts[bin]); }
  [[nodiscard]] SOWER_HD Index bin_at(Index p) const {
    return first_above(starts, lattice.bins(), static_cast<std::uint64_t>(p)) - 1;
  }
};

/// With x' and y' measured from the middles m and n of the rows' and the columns' boxes,
/// |x - y|^2 = |x - n|^2 + <y', y' - 2 (m - n)> - 2 <x', y'>. The nodes carry the last term.
struct Middles {
  double rows[kGriddedAxes];
  double columns[kGriddedAxes];

  [[nodiscard]] SOWER_HD double row_term(const double* x, int dimension) const {
    double total = 0;
    for (int k = 0; k < kGriddedAxes; ++k) {
      if (k < dimension) total += (x[k] - columns[k]) * (x[k] - columns[k]);
    }
    return total;
  }
  [[nodiscard]] SOWER_HD double column_term(const double* y, int dimension) const {
    double total = 0;
    for (int k = 0; k < kGriddedAxes; ++k) {
      if (k < dimension)
        total += (y[k] - columns[k]) * ((y[k] - columns[k]) - 2 * (rows[k] - columns[k]));
    }
    return total;
  }
};

/// The logarithm that each binned column spreads.
struct WeighBinned {
  BinnedPoints columns;
  Middles middles;
  ColumnPotential potential;
  double epsilon;
  double* log_weights;

  SOWER_HD void operator()(Index p) const {
    const double term = middles.column_term(columns.point(p), columns.lattice.dimension);
    log_weights[p] = (potential[columns.order[p]] - term) / epsilon;
  }
};

/// Called for each node, so that it needs no atomics.
struct SpreadOntoNodes : LoopsOverPoints {
  BinnedPoints columns;
  const double* log_weights;
  double* nodes;

  SOWER_HD void operator()(Index number) const {
    const Lattice& lattice = columns.lattice;
    const Lattice::Place node = lattice.node_place(number);
    LogSum total;
    for (int z = lattice.z.first_bin_at(node.z); z <= lattice.z.last_bin_at(node.z); ++z) {
      for (int y = lattice.y.first_bin_at(node.y); y <= lattice.y.last_bin_at(node.y); ++y) {
        const Index line = lattice.bin_number({node.group, z, y, 0});
        const Index end = columns.start(line + lattice.x.last_bin_at(node.x) + 1);
        for (Index p = columns.start(line + lattice.x.first_bin_at(node.x)); p < end; ++p) {
          total =
              LogSum::join(total, {log_weights[p] + lattice.log_weight(columns.point(p), node), 1});
        }
      }
    }
    nodes[number] = total.value() + lattice.bend_at(node);
  }
};

/// Called for each binned row. The softmins are in the cloud's own order.
struct GatherFromNodes : LoopsOverPoints {
  BinnedPoints rows;
  Middles middles;
  const double* nodes;
  double epsilon;
  /// Of what the two sums over nodes multiply every pair by.
  double log_gain;
  double* softmin;

  SOWER_HD void store(Index p, double log_sum) const {
    softmin[rows.order[p]] =
        middles.row_term(rows.point(p), rows.lattice.dimension) - epsilon * (log_sum - log_gain);
  }

  SOWER_HD void operator()(Index p) const {
    const Lattice& lattice = rows.lattice;
    const Lattice::Place corner = lattice.corner(rows.bin_at(p));
    LogSum total;
    for (int z = corner.z; z < corner.z + lattice.z.window; ++z) {
      for (int y = corner.y; y < corner.y + lattice.y.window; ++y) {
        for (int x = corner.x; x < corner.x + lattice.x.window; ++x) {
          const Lattice::Place node{corner.group, z, y, x};
          const double value = nodes[lattice.node_number(node)] + lattice.bend_at(node);
          total = LogSum::join(total, {value + lattice.log_weight(rows.point(p), node), 1});
        }
      }
    }
    store(p, total.value());
  }
};

/// What the CPU's forms of those two ask of a lattice. A window is a multiple of 16 nodes wide, or
/// of 8 in three dimensions; and the logarithms of a sum's terms that matter span at most this.
inline constexpr int kWidestWindow = 32;
inline constexpr double kWidestWindowRange = 600;

}  // namespace sower::kernels
