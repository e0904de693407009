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
  for (int rounds = 0; count > 2 && rounds < 64; ++rounds) {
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
  const int bits =
      std::clamp(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count))) - 4, 1, 16);
  const auto bucket = [bits](std::uint64_t key) { return key >> static_cast<unsigned>(64 - bits); };
  std::vector<Index> ends(std::size_t{1} << static_cast<unsigned>(bits));
  for (Index i = 0; i < count; ++i) ++ends[bucket(keys[i])];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), Index{0});
  Buffer<Item> buffer(backend, count);
  Item* items = buffer.data();
  for (Index i = 0; i < count; ++i) {
    items[ends[bucket(keys[i])]++] = {keys[i], static_cast<Id>(i), ids[i]};
  }
  pool.for_each(std::ssize(ends), 512, [&](Index b) {
    const Index begin = b > 0 ? ends[b - 1] : 0;
    std::sort(items + begin, items + ends[b], [](const Item& x, const Item& y) {
      return x.key != y.key ? x.key < y.key : x.position < y.position;
    });
    for (Index i = begin; i < ends[b]; ++i) {
      keys[i] = items[i].key;
      ids[i] = items[i].id;
    }
  });
}

void split_nodes(ThreadPool& pool, std::uint64_t* keys, Id* ids, Index count, Index node_size) {
  pool.for_each(divide_up(count, node_size), divide_up(kElementGrain, node_size), [&](Index node) {
    const Index first = node * node_size;
    const Index end = lesser(count, first + node_size);
    if (end - first <= node_size / 2) return;
    for (Index i = first; i < end; ++i)
      keys[i] = keys[i] << 32U | static_cast<std::uint32_t>(ids[i]);
    select(keys + first, end - first, node_size / 2);
    for (Index i = first; i < end; ++i) ids[i] = static_cast<Id>(keys[i] & 0xFFFFFFFFU);
  });
}

}  // namespace sower::kernels::cpu
