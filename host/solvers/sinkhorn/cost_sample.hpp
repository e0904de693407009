#pragma once

#include "host/softmin/kept_pairs.hpp"

namespace sower {

/// A few rows of the costs, on the host, which tell how many pairs a screen would keep.
class CostSample {
 public:
  explicit CostSample(const Problem& problem);

  [[nodiscard]] static Index pairs_for(const Problem& problem);

  /// The share of all pairs that lie within `depth` of their row's best, under that potential.
  [[nodiscard]] double share_near_best(const Vec& potential, double depth) const;

  /// By how much each sampled cost exceeds the sum of its levels.
  [[nodiscard]] std::vector<double> excesses(const Levels& levels) const;

 private:
  Buffer<Id> rows_;
  Buffer<Id> columns_;
  std::vector<double> costs_;
};

}  // namespace sower
