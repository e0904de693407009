// The kd-tree of kernels/common/tree_ops.hpp. A level of large nodes takes two launches: one counts
// each node's points in bins around its median, and the other partitions them. One more launch
// sorts all the levels whose nodes fit in shared memory.

#include "kernels/buffer.hpp"
#include "kernels/cuda/block_reduce.cuh"
#include "kernels/cuda/calls.cuh"

namespace sower::kernels::cuda {
namespace {

/// A block takes a tile of points, which lies within one node or is made of whole nodes.
constexpr int kTilePoints = 1 << kSharedNodeBits;
/// One for each of a tile's smallest nodes. It is also the number of samples, and of bins.
constexpr int kTreeThreads = kTilePoints >> (kLeafBits + 1);
constexpr int kPointsPerThread = kTilePoints / kTreeThreads;
/// The bins cover the sample's ranks this far either side of its median: over four standard
/// deviations of the true median's rank.
constexpr int kBracketRanks = 48;
/// Sorts after every point's key.
constexpr std::uint64_t kNoKey = ~std::uint64_t{0};

__device__ int thread_in_block() { return static_cast<int>(threadIdx.x); }

/// A bitonic sort of `count` keys in shared memory, in runs whose length is a power of two.
template <class Key>
__device__ void sort_runs(Key* keys, int count, int run) {
  __syncthreads();
  for (int size = 2; size <= run; size *= 2) {
    for (int gap = size / 2; gap > 0; gap /= 2) {
      for (int pair = thread_in_block(); pair < count / 2; pair += kTreeThreads) {
        const int low = 2 * pair - (pair & (gap - 1));
        // The first step of a merge compares mirror images, so that every run ascends.
        const int high = 2 * gap == size ? low ^ (size - 1) : low + gap;
        const Key x = keys[low];
        const Key y = keys[high];
        keys[low] = lesser(x, y);
        keys[high] = greater(x, y);
      }
      __syncthreads();
    }
  }
}

/// The sum of the values of this thread and of those before it.
__device__ unsigned running_sum_in_block(unsigned value) {
  __shared__ unsigned sums[kTreeThreads];
  const int thread = thread_in_block();
  for (int gap = 1; gap < kTreeThreads; gap *= 2) {
    sums[thread] = value;
    __syncthreads();
    if (thread >= gap) value += sums[thread - gap];
    __syncthreads();
  }
  return value;
}

/// SplitAxis has initialisers, which shared memory does not allow.
struct SharedAxis {
  int axis;
  double centre;
  double variation;

  [[nodiscard]] __device__ SplitAxis get() const { return {axis, centre, variation}; }
};

/// Each group of `lanes` threads shares out the axes of one node, and gets the widest.
__device__ SplitAxis choose_axis(const TreeLevel& level, Index node, int lanes) {
  __shared__ SharedAxis found[kTreeThreads];
  const int lane = thread_in_block() % lanes;
  SplitAxis best = node < level.nodes() ? level.widest_axis(node, lane, lanes) : SplitAxis{};
  found[thread_in_block()] = {best.axis, best.centre, best.variation};
  __syncthreads();
  const SharedAxis* group = found + (thread_in_block() - lane);
  best = group[0].get();
  for (int k = 1; k < lesser(lanes, level.dimension); ++k)
    best = SplitAxis::wider(best, group[k].get());
  return best;
}

/// One block for each tile, from nodes of at most a tile down to the leaves.
__global__ void __launch_bounds__(kTreeThreads, 1) sort_small_nodes(TreeLevel level) {
  __shared__ std::uint64_t keys[kTilePoints];
  const Index first = Index{blockIdx.x} * kTilePoints;
  const auto size = static_cast<int>(lesser(Index{kTilePoints}, level.count - first));
  const int own = thread_in_block() * kPointsPerThread;
  for (; level.node_bits > kLeafBits; --level.node_bits) {
    const int node_size = 1 << level.node_bits;
    const SplitAxis split =
        choose_axis(level, (first + own) >> level.node_bits, node_size / kPointsPerThread);
    for (int k = own; k < own + kPointsPerThread; ++k)
      keys[k] = k < size ? level.key(level.order[first + k], split) : kNoKey;
    sort_runs(keys, static_cast<int>(round_up(size, node_size)), node_size);
    for (int k = thread_in_block(); k < size; k += kTreeThreads)
      level.order[first + k] = TreeLevel::point_of(keys[k]);
    __syncthreads();
  }
}

struct BinnedPoint {
  Id point;
  int bin;
};

struct NodeState {
  SplitAxis split;
  unsigned arrivals;
};

/// What the two launches of a level of large nodes share.
struct Partition {
  TreeLevel level;
  BinnedPoint* binned;
  /// For each bin and each tile, how many of the tile's points are in that bin or a lower one.
  unsigned* counts;
  NodeState* nodes;

  [[nodiscard]] __device__ unsigned& count_through(int bin, Index tile) const {
    return counts[bin * Index{gridDim.x} + tile];
  }
};

/// A block's tile and its node.
struct TileOfNode {
  __device__ explicit TileOfNode(const TreeLevel& level)
      : first(Index{blockIdx.x} * kTilePoints),
        size(static_cast<int>(lesser(Index{kTilePoints}, level.count - first))),
        node(first >> level.node_bits),
        node_first(level.first_of(node)),
        node_size(level.size_of(node)) {}

  Index first;
  int size;
  Index node;
  Index node_first;
  Index node_size;
};

/// Every block of a node draws the same sample, and so has the same bins.
__global__ void __launch_bounds__(kTreeThreads, 1)
    bin_points(const __grid_constant__ Partition partition) {
  __shared__ float sample[kTreeThreads];
  __shared__ unsigned histogram[kTreeThreads];
  const TreeLevel& level = partition.level;
  const TileOfNode tile(level);
  if (tile.node_size <= level.half()) return;
  const int thread = thread_in_block();
  const SplitAxis split = choose_axis(level, tile.node, kTreeThreads);
  if (thread == 0 && tile.first == tile.node_first) partition.nodes[tile.node] = {split, 0};

  const auto drawn = static_cast<Index>(scramble(kGoldenStep * (threadIdx.x + 1)) %
                                        static_cast<std::uint64_t>(tile.node_size));
  sample[thread] = level.position(level.order[tile.node_first + drawn], split);
  histogram[thread] = 0;
  sort_runs(sample, kTreeThreads, kTreeThreads);
  const auto median = static_cast<int>(level.half() * kTreeThreads / tile.node_size);
  const double low = sample[greater(median - kBracketRanks, 0)];
  const double high = sample[lesser(median + kBracketRanks, kTreeThreads - 1)];

  // The first bin and the last take what lies outside the bracket.
  const double bins_per_unit = high > low ? (kTreeThreads - 3) / (high - low) : 0;
  for (int k = thread; k < tile.size; k += kTreeThreads) {
    const Id point = level.order[tile.first + k];
    const double along = level.position(point, split);
    const int bin = along < low    ? 0
                    : along > high ? kTreeThreads - 1
                                   : 1 + static_cast<int>((along - low) * bins_per_unit);
    partition.binned[tile.first + k] = {point, bin};
    atomicAdd(&histogram[bin], 1U);
  }
  __syncthreads();
  partition.count_through(thread, blockIdx.x) = running_sum_in_block(histogram[thread]);
}

/// How many points of the tiles in [begin, end) are in `bin` or a lower one.
__device__ Index count_in_tiles(const Partition& partition, int bin, Index begin, Index end) {
  __shared__ unsigned total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  unsigned part = 0;
  for (Index tile = begin + threadIdx.x; bin >= 0 && tile < end; tile += kTreeThreads)
    part += partition.count_through(bin, tile);
  if (part > 0) atomicAdd(&total, part);
  __syncthreads();
  const Index found = total;
  __syncthreads();
  return found;
}

/// Sorts the points of the median's bin, which settles the split. More than a tile of them lie in
/// so thin a slab that their present order will do.
__device__ void sort_ties(const TreeLevel& level, const SplitAxis& split, Id* ties, Index count) {
  __shared__ std::uint64_t keys[kTilePoints];
  if (count > kTilePoints) return;
  int padded = 1;
  while (padded < count) padded *= 2;
  for (int k = thread_in_block(); k < padded; k += kTreeThreads)
    keys[k] = k < count ? level.key(ties[k], split) : kNoKey;
  sort_runs(keys, padded, padded);
  for (int k = thread_in_block(); k < count; k += kTreeThreads)
    ties[k] = TreeLevel::point_of(keys[k]);
}

/// Moves each node's points, stably, into three runs: below the median's bin, in it, and above it.
__global__ void __launch_bounds__(kTreeThreads, 1)
    partition_points(const __grid_constant__ Partition partition) {
  const TreeLevel& level = partition.level;
  const TileOfNode tile(level);
  if (tile.node_size <= level.half()) return;
  const Index begin = tile.node_first / kTilePoints;
  const Index end = begin + divide_up(tile.node_size, kTilePoints);
  int median = 0;
  Index below = 0;
  Index through = tile.node_size;
  for (int step = kTreeThreads / 2; step > 0; step /= 2) {
    const Index found = count_in_tiles(partition, median + step - 1, begin, end);
    if (found < level.half()) {
      median += step;
      below = found;
    } else {
      through = found;
    }
  }

  // A thread's two counts share a word, and one running sum.
  constexpr unsigned kTie = 1U << 16U;
  const int own = thread_in_block() * kPointsPerThread;
  const int own_end = lesser(own + kPointsPerThread, tile.size);
  const BinnedPoint* binned = partition.binned + tile.first;
  unsigned counts = 0;
  for (int k = own; k < own_end; ++k)
    counts += binned[k].bin < median ? 1 : binned[k].bin == median ? kTie : 0;
  const unsigned earlier = running_sum_in_block(counts) - counts;
  const Index earlier_below =
      count_in_tiles(partition, median - 1, begin, blockIdx.x) + earlier % kTie;
  const Index earlier_through =
      count_in_tiles(partition, median, begin, blockIdx.x) + earlier % kTie + earlier / kTie;
  Index next_below = earlier_below;
  Index next_tie = below + earlier_through - earlier_below;
  Index next_above = through + (tile.first - tile.node_first + own) - earlier_through;
  Id* order = level.order + tile.node_first;
  for (int k = own; k < own_end; ++k) {
    const int bin = binned[k].bin;
    order[bin < median    ? next_below++
          : bin == median ? next_tie++
                          : next_above++] = binned[k].point;
  }
  __syncthreads();
  NodeState& node = partition.nodes[tile.node];
  if (arrives_last(&node.arrivals, static_cast<unsigned>(end - begin)))
    sort_ties(level, node.split, order + below, through - below);
}

/// Each block joins the nodes of its tile, and the last to finish joins those above the tiles.
__global__ void __launch_bounds__(kTreeThreads, 1)
    join_nodes(const __grid_constant__ ScoreSplits scores, unsigned* arrivals) {
  constexpr Index kTile = ScoreSplits::kTilePoints;
  const Index first = blockIdx.x * kTile;
  for (Index half = 1; half < kTile; half *= 2) {
    scores.join_nodes(half, first, first + kTile, threadIdx.x, kTreeThreads);
    __syncthreads();
  }
  if (!arrives_last(arrivals, gridDim.x)) return;
  for (Index half = kTile; half < scores.count; half *= 2) {
    scores.join_nodes(half, 0, scores.count, threadIdx.x, kTreeThreads);
    __syncthreads();
  }
}

}  // namespace

int split_nodes(const Context& context, const TreeLevel& level) {
  const Index tiles = divide_up(level.count, kTilePoints);
  if (level.node_bits <= kSharedNodeBits) {
    context.launch(sort_small_nodes, grid_of(tiles), kTreeThreads, level);
    return kLeafBits;
  }
  Buffer<BinnedPoint> binned(*context.backend, level.count);
  Buffer<unsigned> counts(*context.backend, tiles * kTreeThreads);
  Buffer<NodeState> nodes(*context.backend, level.nodes());
  const Partition partition{level, binned.data(), counts.data(), nodes.data()};
  context.launch(bin_points, grid_of(tiles), kTreeThreads, partition);
  context.launch(partition_points, grid_of(tiles), kTreeThreads, partition);
  return level.node_bits - 1;
}

void score_splits(const Context& context, unsigned* arrivals, const ScoreSplits& scores) {
  context.launch(join_nodes, grid_of(divide_up(scores.count, ScoreSplits::kTilePoints)),
                 kTreeThreads, scores, arrivals);
}

}  // namespace sower::kernels::cuda
