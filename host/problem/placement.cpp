#include "host/problem/placement.hpp"

#include <bit>

namespace sower {
namespace {

/// Below this, a sweep takes less time than the sort.
constexpr Index kFewestPointsToMerge = 512;
/// Nodes of 2^this points are left unsorted: cells that small are all but exact.
constexpr int kLeafBits = 2;

/// Splits each group's nodes of sizes 2^top_bits down to 2^bottom_bits, exclusive. The order
/// depends on the points alone, so a barycenter's layers stay alike.
Buffer<Id> split_nodes(const Cloud& cloud, const Vec& points, int top_bits, int bottom_bits,
                       const std::function<void()>& poll) {
  Backend& backend = points.backend();
  Buffer<Id> whole_order = enumerated(backend, cloud.count);
  for (Index k = 0; k < cloud.group_count(); ++k) {
    Id* order = whole_order.data() + cloud.group_start(k);
    const Index count = cloud.group_size(k);
    Buffer<std::uint64_t> keys(backend, count);
    const auto root_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(count - 1)));
    for (int bits = std::min(root_bits, top_bits); bits > bottom_bits; --bits) {
      poll();
      const Index node_size = Index{1} << bits;
      Buffer<kernels::SplitAxis> axes(backend, kernels::divide_up(count, node_size));
      backend.for_each(axes.size(), kernels::ChooseSplitAxes{points.data(), cloud.dimension, order,
                                                             count, node_size, axes.data()});
      backend.for_each(count, kernels::KeyByAxis{points.data(), cloud.dimension, order, bits,
                                                 axes.data(), keys.data()});
      backend.split_nodes(keys.data(), order, count, node_size);
    }
  }
  return whole_order;
}

/// Once nodes fit in a cache their points are brought together, or every level would miss it.
Buffer<Id> spatial_order(const Cloud& cloud, const std::function<void()>& poll) {
  constexpr int kRootBits = 31;
  constexpr int kCachedBits = 14;
  if (cloud.count < Index{8} << kCachedBits)
    return split_nodes(cloud, cloud.points, kRootBits, kLeafBits, poll);
  const Buffer<Id> coarse = split_nodes(cloud, cloud.points, kRootBits, kCachedBits, poll);
  return gather(coarse, split_nodes(cloud, gather(cloud.points, coarse, cloud.dimension),
                                    kCachedBits, kLeafBits, poll));
}

}  // namespace

void Placement::merge_equal_points(Cloud& cloud) {
  if (cloud.dimension == 0 || cloud.count < kFewestPointsToMerge || !cloud.groups.empty()) return;
  Backend& backend = cloud.points.backend();
  const Index count = cloud.count;
  Buffer<Id> order = enumerated(backend, count);
  Buffer<std::uint64_t> hashes(backend, count);
  Buffer<std::uint64_t> ranks(backend, count);
  backend.for_each(count, kernels::HashPoints{cloud.points.data(), cloud.dimension, hashes.data()});
  backend.sort_by_key(hashes.data(), order.data(), count);
  backend.for_each(count, kernels::MarkDistinct{cloud.points.data(), cloud.dimension, order.data(),
                                                hashes.data(), ranks.data()});
  backend.running_sum(ranks.data(), count);
  const auto distinct = static_cast<Index>(ranks.read(count - 1));
  if (distinct > count - count / 32) return;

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
