#include "host/problem/cloud.hpp"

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
  return make_cloud(std::move(weights), gather(cloud.points, picks, cloud.dimension),
                    cloud.dimension, gather(cloud.ids, picks));
}

Sample sample_points(const Cloud& cloud, const Vec& law, Index count, RandomSource& random) {
  Backend& backend = law.backend();
  const bool whole = cloud.count <= count;
  Buffer<Id> picks = whole ? enumerated(backend, cloud.count) : draw_stratified(law, count, random);
  Vec shares = whole ? law.clone() : filled(backend, count, 1 / static_cast<double>(count));
  Cloud picked = select_points(cloud, picks, std::move(shares));
  return {std::move(picks), std::move(picked)};
}

}  // namespace sower
