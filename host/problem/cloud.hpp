#pragma once

#include "host/core/vectors.hpp"

#include <memory>
#include <vector>

namespace sower {

struct NestedBoxes;

struct GridAxis {
  /// Which coordinate varies along it.
  int coordinate = 0;
  Vec positions;
};

/// A measure as the solvers see it: on the device, normalised, and centred.
struct Cloud {
  Index count = 0;
  /// 0 for a matrix or a functor, which have `ids` in place of `points`.
  int dimension = 0;
  Vec points;
  Vec squared_norms;
  Buffer<Id> ids;
  Vec weights;
  Vec log_weights;
  /// Of the squared norms: their root mean square by weight, and the largest. Points that are
  /// picked from a cloud keep its two, so that passes over them round as its own do.
  double squared_radius = 0;
  double squared_reach = 0;
  /// Whether points that are near in order are near in space.
  bool ordered = false;
  /// If the points are a grid in nested loops, its axes from the outermost in. Every group is then
  /// the same grid.
  std::vector<GridAxis> grid;
  /// For a barycenter, where each input's points start, and then the count. A pass pairs only the
  /// points of one group.
  std::vector<Index> groups;
  /// What boxes_of() has found. It only guides a choice, so it may be out of date.
  mutable std::shared_ptr<const NestedBoxes> boxes{};

  [[nodiscard]] Index group_count() const { return groups.empty() ? 1 : std::ssize(groups) - 1; }
  [[nodiscard]] Index group_start(Index k) const { return groups.empty() ? k * count : groups[k]; }
  [[nodiscard]] Index group_size(Index k) const { return group_start(k + 1) - group_start(k); }

  [[nodiscard]] kernels::Side side() const { return {count, points.data(), ids.data()}; }
};

/// Takes weights that sum to 1, and points or ids. With points it waits for the device.
Cloud make_cloud(Vec weights, Vec points, int dimension, Buffer<Id> ids = {});

/// The picked points, with new weights. It waits only if the cloud has groups.
Cloud select_points(const Cloud& cloud, const Buffer<Id>& picks, Vec weights);

/// The `groups` of picks that are listed group by group.
std::vector<Index> groups_of_picks(const Cloud& cloud, const Buffer<Id>& picks);

/// A run of the points, as a measure of its own.
Cloud slice_of(const Cloud& cloud, Index first, Index count);
/// The same for a group, which keeps its grid.
Cloud group_of(const Cloud& cloud, Index k);
/// The part of one value a point that is group k's.
Vec values_in_group(const Cloud& cloud, const Vec& values, Index k);

/// One copy of the cloud for each theta, as groups with that much mass.
Cloud layers_of(const Cloud& cloud, const std::vector<double>& theta);

/// Points that stand for a cloud in sums under some law.
struct Sample {
  Buffer<Id> picks;
  /// The picked points, each weighted by its share of the law.
  Cloud cloud;
  /// The law at each pick.
  Vec odds{};
};

/// `count` stratified draws; or every point, exactly, when there are no more than that. It waits
/// only to draw from a cloud with groups.
Sample sample_points(const Cloud& cloud, const Law& law, Index count, RandomSource& random);

/// The same in two stages, so that samples of clouds with groups can share that wait.
class QueuedSample {
 public:
  QueuedSample(const Cloud& cloud, const Law& law, Index count, RandomSource& random);
  [[nodiscard]] Sample take() &&;

 private:
  Sample sample_;
  Deferred<Index> group_starts_;
};

}  // namespace sower
