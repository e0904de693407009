#pragma once

#include "host/problem/cloud.hpp"

#include <functional>

namespace sower {

/// Where the caller's points are in a cloud that has been merged and reordered.
class Placement {
 public:
  /// Makes one point of equal points, if that shrinks the cloud enough to matter.
  void merge_equal_points(Cloud& cloud);
  /// The same for a cloud whose points are known by `rows` of `width` numbers. Equal rows have
  /// equal `keys`, of which each has the same number.
  void merge_equal_rows(Cloud& cloud, const Vec& keys, kernels::RealArray rows, Index width);
  /// Puts the points in the order of a kd-tree (kernels/common/tree_ops.hpp), group by group.
  /// `poll` is called at each level, and may throw to leave the cloud as it was.
  void order_in_space(Cloud& cloud, const std::function<void()>& poll = [] {});

  /// From one row of values for each of the cloud's points to one for each of the caller's.
  [[nodiscard]] Vec to_caller(const Vec& values, int width = 1) const;
  [[nodiscard]] Vec from_caller(const Vec& values, int width = 1) const;
  /// For each of the caller's points, the cloud's point that stands for it.
  [[nodiscard]] std::vector<Id> places(const Cloud& cloud) const;
  /// The same on the device; empty while the cloud is as the caller gave it.
  [[nodiscard]] const Buffer<Id>& moves() const { return place_; }
  /// Shares each point's mass among the caller's points that it stands for.
  [[nodiscard]] Vec share_out(const Cloud& cloud, const Vec& log_masses) const;

 private:
  // All empty while the cloud is as the caller gave it.
  Buffer<Id> place_;
  Buffer<Id> origin_;
  /// Of the caller's points, once merged.
  Vec log_weights_;
};

}  // namespace sower
