#include "host/problem/cloud.hpp"

#include <algorithm>

namespace sower {
namespace {

/// Room for as many of the cloud's points as there are weights.
Cloud room_for_picks(const Cloud& cloud, Vec weights) {
  Backend& backend = weights.backend();
  Cloud picked;
  picked.count = weights.size();
  picked.dimension = cloud.dimension;
  picked.points = Vec(backend, picked.count * cloud.dimension);
  picked.squared_norms = Vec(backend, cloud.dimension > 0 ? picked.count : 0);
  picked.ids = Buffer<Id>(backend, cloud.ids.empty() ? 0 : picked.count);
  picked.weights = std::move(weights);
  picked.log_weights = Vec(backend, picked.count);
  picked.squared_radius = cloud.squared_radius;
  picked.squared_reach = cloud.squared_reach;
  return picked;
}

kernels::PointCopier copier(const Cloud& from, Cloud& to) {
  return {from.points.data(),   from.squared_norms.data(), from.ids.data(),
          to.points.data(),     to.squared_norms.data(),   to.ids.data(),
          to.log_weights.data()};
}

Deferred<Index> queue_group_starts(const Cloud& cloud, const Buffer<Id>& picks) {
  Backend& backend = picks.backend();
  const Index count = std::ssize(cloud.groups);
  Deferred<Index> starts(backend, count);
  backend.copy(starts.on_device(), cloud.groups.data(), count * sizeof(Index),
               kernels::Direction::to_device);
  backend.for_each(count, kernels::FindGroupStarts{picks.data(), picks.size(), starts.on_device()});
  return starts;
}

}  // namespace

Cloud make_cloud(Vec weights, Vec points, int dimension, Buffer<Id> ids) {
  Backend& backend = weights.backend();
  Cloud cloud;
  cloud.count = weights.size();
  cloud.dimension = dimension;
  cloud.points = std::move(points);
  cloud.squared_norms = Vec(backend, dimension > 0 ? cloud.count : 0);
  cloud.ids = std::move(ids);
  cloud.weights = std::move(weights);
  cloud.log_weights = Vec(backend, cloud.count);
  const Deferred<kernels::DescribePoints::Totals> extent(backend);
  backend.accumulate(cloud.count,
                     kernels::DescribePoints{cloud.weights.data(), cloud.points.data(), dimension,
                                             cloud.log_weights.data(), cloud.squared_norms.data(),
                                             extent.on_device()});
  if (dimension > 0) {
    cloud.squared_radius = std::sqrt(extent.value().weighted_squares);
    cloud.squared_reach = extent.value().largest;
  }
  return cloud;
}

Cloud select_points(const Cloud& cloud, const Buffer<Id>& picks, Vec weights) {
  Cloud picked = room_for_picks(cloud, std::move(weights));
  picked.weights.backend().for_each(
      picked.count, kernels::SelectPoints{copier(cloud, picked), cloud.dimension, picks.data(),
                                          picked.weights.data()});
  picked.groups = groups_of_picks(cloud, picks);
  return picked;
}

std::vector<Index> groups_of_picks(const Cloud& cloud, const Buffer<Id>& picks) {
  if (cloud.groups.empty()) return {};
  const Deferred<Index> starts = queue_group_starts(cloud, picks);
  return {starts.values().begin(), starts.values().end()};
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

Sample sample_points(const Cloud& cloud, const Law& law, Index count, RandomSource& random) {
  return QueuedSample(cloud, law, count, random).take();
}

QueuedSample::QueuedSample(const Cloud& cloud, const Law& law, Index count, RandomSource& random) {
  Backend& backend = cloud.weights.backend();
  const bool whole = cloud.count <= count;
  const Index size = std::min(cloud.count, count);
  const Buffer<std::uint64_t> cumulative = whole ? Buffer<std::uint64_t>() : law.running_sum();
  sample_ = {Buffer<Id>(backend, size), room_for_picks(cloud, Vec(backend, size)),
             Vec(backend, size)};
  // A whole cloud takes a stream too, or ranks whose shards differ in size would fall out of step.
  const kernels::DrawStratified draw{cumulative.data(), cloud.count,          count,
                                     random.seed,       random.next_stream(), sample_.picks.data()};
  backend.for_each(
      size, kernels::SamplePoints{copier(cloud, sample_.cloud), cloud.dimension, draw, law.view(),
                                  sample_.cloud.weights.data(), sample_.odds.data()});
  sample_.cloud.groups = cloud.groups;
  if (!whole && !cloud.groups.empty()) group_starts_ = queue_group_starts(cloud, sample_.picks);
}

Sample QueuedSample::take() && {
  if (!group_starts_.empty())
    std::ranges::copy(group_starts_.values(), sample_.cloud.groups.begin());
  return std::move(sample_);
}

}  // namespace sower
