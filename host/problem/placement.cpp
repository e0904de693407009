#include "host/problem/placement.hpp"

#include <bit>
#include <cmath>

namespace sower {
namespace {

/// Below this, a sweep takes less time than the sort.
constexpr Index kFewestPointsToMerge = 512;
/// Merging pays if it removes one point in this many.
constexpr Index kPointsPerRepeatToMerge = 32;
/// From here on, half of those repeats are over four standard errors of estimate_distinct().
constexpr Index kFewestPointsToEstimate = Index{1} << 16;

/// Linear counting: n distinct points leave a share exp(-n / slots) of a hash table's slots empty.
double estimate_distinct(const Vec& keys, Index count) {
  Backend& backend = keys.backend();
  Vec slots = filled(backend, count, 0);
  backend.for_each(count, kernels::OccupySlots{keys.data(), static_cast<int>(keys.size() / count),
                                               slots.size(), slots.data()});
  const auto size = static_cast<double>(slots.size());
  return -size * std::log1p(-sum(slots) / size);
}

/// Whether the cloud can be spared the sort that would find its repeats.
bool has_few_repeats(const Vec& keys, Index count) {
  const Index fewest_distinct = count - count / (2 * kPointsPerRepeatToMerge);
  return count >= kFewestPointsToEstimate &&
         estimate_distinct(keys, count) > static_cast<double>(fewest_distinct);
}

/// Splits each group's nodes of sizes 2^top_bits down to 2^bottom_bits, exclusive. The order
/// depends on the points alone, so a barycenter's layers stay alike.
Buffer<Id> split_nodes(const Cloud& cloud, const Vec& points, int top_bits, int bottom_bits,
                       const std::function<void()>& poll) {
  Backend& backend = points.backend();
  Buffer<Id> order = enumerated(backend, cloud.count);
  for (Index k = 0; k < cloud.group_count(); ++k) {
    const Index count = cloud.group_size(k);
    const auto root_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
    kernels::TreeLevel level{points.data(), cloud.dimension, order.data() + cloud.group_start(k),
                             count, std::min(root_bits, top_bits)};
    while (level.node_bits > bottom_bits) {
      poll();
      level.node_bits = backend.split_nodes(level);
    }
  }
  return order;
}

/// Once nodes fit in a CPU's cache their points are brought together, or every level would miss it.
Buffer<Id> spatial_order(const Cloud& cloud, const std::function<void()>& poll) {
  constexpr int kRootBits = 31;
  constexpr int kCachedBits = 14;
  // A smaller cloud stays in the last-level cache as it is.
  constexpr Index kFewestPointsToGather = Index{8} << kCachedBits;
  if (cloud.count < kFewestPointsToGather || cloud.points.backend().capabilities().gpu)
    return split_nodes(cloud, cloud.points, kRootBits, kernels::kLeafBits, poll);
  const Buffer<Id> coarse = split_nodes(cloud, cloud.points, kRootBits, kCachedBits, poll);
  return gather(coarse, split_nodes(cloud, gather(cloud.points, coarse, cloud.dimension),
                                    kCachedBits, kernels::kLeafBits, poll));
}

}  // namespace

void Placement::merge_equal_points(Cloud& cloud) {
  if (cloud.dimension > 0)
    merge_equal_rows(cloud, cloud.points, {cloud.points.data()}, cloud.dimension);
}

void Placement::merge_equal_rows(Cloud& cloud, const Vec& keys, kernels::RealArray rows,
                                 Index width) {
  const Index count = cloud.count;
  if (count < kFewestPointsToMerge || !cloud.groups.empty() || has_few_repeats(keys, count)) return;
  Backend& backend = keys.backend();
  Buffer<Id> order = enumerated(backend, count);
  Buffer<std::uint64_t> hashes(backend, count);
  Buffer<std::uint64_t> ranks(backend, count);
  backend.for_each(count, kernels::HashPoints{keys.data(), static_cast<int>(keys.size() / count),
                                              hashes.data()});
  backend.sort_by_key(hashes.data(), order.data(), count);
  backend.for_each(count, kernels::MarkDistinct{rows, static_cast<int>(width), order.data(),
                                                hashes.data(), ranks.data()});
  backend.running_sum(ranks.data(), count);
  const auto distinct = static_cast<Index>(ranks.read(count - 1));
  if (distinct > count - count / kPointsPerRepeatToMerge) return;

  place_ = Buffer<Id>(backend, count);
  origin_ = Buffer<Id>(backend, distinct);
  Vec weights(backend, distinct);
  backend.for_each(
      count, kernels::MergeEqualPoints{order.data(), ranks.data(), count, cloud.weights.data(),
                                       place_.data(), origin_.data(), weights.data()});
  log_weights_ = std::move(cloud.log_weights);
  cloud = select_points(cloud, origin_, std::move(weights));
}

void Placement::order_in_space(Cloud& cloud, const std::function<void()>& poll) {
  if (cloud.dimension == 0 || cloud.ordered) return;
  Backend& backend = cloud.points.backend();
  const Index count = cloud.count;
  Buffer<Id> order = spatial_order(cloud, poll);
  cloud = select_points(cloud, order, gather(cloud.weights, order));
  cloud.ordered = true;

  Buffer<Id> inverse(backend, count);
  backend.for_each(count, kernels::InvertPermutation{order.data(), inverse.data()});
  place_ = place_.empty() ? std::move(inverse) : gather(inverse, place_);
  origin_ = origin_.empty() ? std::move(order) : gather(origin_, order);
}

Vec Placement::to_caller(const Vec& values, int width) const {
  return place_.empty() ? values.clone() : gather(values, place_, width);
}

Vec Placement::from_caller(const Vec& values, int width) const {
  return origin_.empty() ? values.clone() : gather(values, origin_, width);
}

std::vector<Id> Placement::places(const Cloud& cloud) const {
  return place_.empty() ? enumerated(cloud.weights.backend(), cloud.count).to_host()
                        : place_.to_host();
}

Vec Placement::share_out(const Cloud& cloud, const Vec& log_masses) const {
  if (log_weights_.empty()) return to_caller(exponential(log_masses));
  const Vec log_density = to_caller(combine({{1, log_masses}, {-1, cloud.log_weights}}));
  return exponential(combine({{1, log_weights_}, {1, log_density}}));
}

}  // namespace sower
