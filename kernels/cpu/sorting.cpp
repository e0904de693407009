#include "kernels/cpu/sorting.hpp"

#include "kernels/buffer.hpp"
#include "kernels/cpu/tuning.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

namespace sower::kernels::cpu {
namespace {

/// std::nth_element with a branch-free partition, since random keys mispredict every other
/// branch. The items are distinct.
void select(std::uint64_t* items, Index count, Index rank) {
  // Twice what the most points need. Only bad pivots take more, and the library then finishes.
  constexpr int kMostRounds = 64;
  for (int rounds = 0; count > 2 && rounds < kMostRounds; ++rounds) {
    std::uint64_t* three[3] = {items, items + count / 2, items + count - 1};
    if (*three[1] < *three[0]) std::swap(*three[0], *three[1]);
    if (*three[2] < *three[0]) std::swap(*three[0], *three[2]);
    if (*three[1] < *three[2]) std::swap(*three[1], *three[2]);
    const std::uint64_t pivot = items[count - 1];
    Index below = 0;
    for (Index i = 0; i < count - 1; ++i) {
      const std::uint64_t item = items[i];
      items[i] = items[below];
      items[below] = item;
      below += static_cast<Index>(item < pivot);
    }
    std::swap(items[below], items[count - 1]);
    if (rank == below || rank == below + 1) return;
    if (rank < below) {
      count = below;
    } else {
      items += below + 1;
      rank -= below + 1;
      count -= below + 1;
    }
  }
  std::nth_element(items, items + rank, items + count);
}

}  // namespace

/// Buckets by the top bits, which spreads hashes evenly, and sorts the buckets in parallel.
void sort_by_key(Backend& backend, ThreadPool& pool, std::uint64_t* keys, Id* ids, Index count) {
  struct Item {
    std::uint64_t key;
    Id position;
    Id id;
  };
  // About 2^4 keys a bucket, while the buckets' counts fit a second-level cache.
  constexpr int kKeyBitsPerBucket = 4;
  constexpr int kMostBucketBits = 16;
  constexpr Index kBucketsPerTask = 512;
  const int bits = std::clamp(
      static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - kKeyBitsPerBucket, 1,
      kMostBucketBits);
  const auto bucket = [bits](std::uint64_t key) { return key >> static_cast<unsigned>(64 - bits); };
  std::vector<Index> ends(std::size_t{1} << static_cast<unsigned>(bits));
  for (Index i = 0; i < count; ++i) ++ends[bucket(keys[i])];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  Buffer<Item> buffer(backend, count);
  Item* items = buffer.data();
  for (Index i = 0; i < count; ++i) {
    items[ends[bucket(keys[i])]++] = {keys[i], static_cast<Id>(i), ids[i]};
  }
  pool.for_each(std::ssize(ends), kBucketsPerTask, [&](Index b) {
    const Index begin = b > 0 ? ends[b - 1] : 0;
    const auto precedes = [](const Item& x, const Item& y) {
      return x.key != y.key ? x.key < y.key : x.position < y.position;
    };
    // Bins and lists of pairs often fill a bucket each, and arrive in order.
    if (!std::is_sorted(items + begin, items + ends[b], precedes))
      std::sort(items + begin, items + ends[b], precedes);
    for (Index i = begin; i < ends[b]; ++i) {
      keys[i] = items[i].key;
      ids[i] = items[i].id;
    }
  });
}

void split_nodes(Backend& backend, ThreadPool& pool, const TreeLevel& level) {
  Buffer<SplitAxis> axes(backend, level.nodes());
  Buffer<std::uint64_t> keys(backend, level.count);
  const Index grain = grain_of_points(level.dimension);
  pool.for_each(axes.size(), grain, [level, found = axes.data()](Index node) {
    found[node] = level.widest_axis(node);
  });
  pool.run_ranges(level.count, grain, [&](Index begin, Index end) {
    for (Index i = begin; i < end;) {
      const Index node = i >> level.node_bits;
      const SplitAxis split = axes.data()[node];
      for (const Index stop = lesser(end, level.first_of(node + 1)); i < stop; ++i)
        keys.data()[i] = level.key(level.order[i], split);
    }
  });
  pool.for_each(axes.size(), divide_up(kElementGrain, 2 * level.half()), [&](Index node) {
    const Index size = level.size_of(node);
    if (size <= level.half()) return;
    std::uint64_t* own = keys.data() + level.first_of(node);
    select(own, size, level.half());
    std::transform(own, own + size, level.order + level.first_of(node), TreeLevel::point_of);
  });
}

void score_splits(ThreadPool& pool, const ScoreSplits& scores) {
  constexpr Index kTile = ScoreSplits::kTilePoints;
  pool.for_each(divide_up(scores.count, kTile), kElementGrain / kTile, [scores](Index tile) {
    for (Index half = 1; half < kTile; half *= 2)
      scores.join_nodes(half, tile * kTile, (tile + 1) * kTile);
  });
  for (Index half = kTile; half < scores.count; half *= 2) scores.join_nodes(half, 0, scores.count);
}

}  // namespace sower::kernels::cpu
