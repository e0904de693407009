#include "host/problem/cloud.hpp"

#include <algorithm>

namespace sower {

Cloud make_cloud(Vec weights, Vec points, int dimension, Buffer<Id> ids) {
  Backend& backend = weights.backend();
  Cloud cloud;
  cloud.count = weights.size();
  cloud.dimension = dimension;
  cloud.points = std::move(points);
  cloud.ids = std::move(ids);
  cloud.log_weights = logarithm(weights);
  cloud.weights = std::move(weights);
  if (dimension > 0) {
    cloud.squared_norms = Vec(backend, cloud.count);
    backend.for_each(cloud.count, kernels::SquaredNorms{cloud.points.data(), dimension,
                                                        cloud.squared_norms.data()});
    cloud.squared_radius = weighted_norm(cloud.weights, cloud.squared_norms);
    cloud.squared_reach = largest(cloud.squared_norms);
  }
  return cloud;
}

Cloud select_points(const Cloud& cloud, const Buffer<Id>& picks, Vec weights) {
  Cloud picked = make_cloud(std::move(weights), gather(cloud.points, picks, cloud.dimension),
                            cloud.dimension, gather(cloud.ids, picks));
  picked.groups = groups_of_picks(cloud, picks);
  return picked;
}

std::vector<Index> groups_of_picks(const Cloud& cloud, const Buffer<Id>& picks) {
  if (cloud.groups.empty()) return {};
  const std::vector<Id> listed = picks.to_host();
  std::vector<Index> groups = cloud.groups;
  for (Index& start : groups) {
    start = std::ranges::partition_point(listed, [&](Id pick) { return pick < start; }) -
            listed.begin();
  }
  return groups;
}

Cloud slice_of(const Cloud& cloud, Index first, Index count) {
  const int dimension = cloud.dimension;
  Cloud part = make_cloud(normalised(slice(cloud.weights, first, count)),
                          slice(cloud.points, first * dimension, count * dimension), dimension,
                          slice(cloud.ids, first, count));
  part.ordered = cloud.ordered;
  return part;
}

Cloud group_of(const Cloud& cloud, Index k) {
  Cloud group = slice_of(cloud, cloud.group_start(k), cloud.group_size(k));
  for (const GridAxis& axis : cloud.grid)
    group.grid.push_back({axis.coordinate, axis.positions.clone()});
  return group;
}

Vec values_in_group(const Cloud& cloud, const Vec& values, Index k) {
  return slice(values, cloud.group_start(k), cloud.group_size(k));
}

Cloud layers_of(const Cloud& cloud, const std::vector<double>& theta) {
  std::vector<Id> picks;
  std::vector<Vec> weights;
  std::vector<Index> groups{0};
  for (const double share : theta) {
    for (Id j = 0; j < cloud.count; ++j) picks.push_back(j);
    weights.push_back(combine({{share, cloud.weights}}));
    groups.push_back(std::ssize(picks));
  }
  Cloud layered = select_points(cloud, Buffer<Id>::from_host(cloud.weights.backend(), picks),
                                concatenate(std::move(weights)));
  layered.groups = std::move(groups);
  layered.ordered = cloud.ordered;
  return layered;
}

Sample sample_points(const Cloud& cloud, const Vec& law, Index count, RandomSource& random) {
  Backend& backend = law.backend();
  const bool whole = cloud.count <= count;
  // Ranks whose shards differ in size must stay on the same streams.
  if (whole) random.next_stream();
  Buffer<Id> picks = whole ? enumerated(backend, cloud.count) : draw_stratified(law, count, random);
  Vec shares = whole ? law.clone() : filled(backend, count, 1 / static_cast<double>(count));
  Cloud picked = select_points(cloud, picks, std::move(shares));
  return {std::move(picks), std::move(picked)};
}

}  // namespace sower
