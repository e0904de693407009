#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace sower {

struct WeightedValue {
  double value;
  double weight;
};

/// Exact weighted quantiles. A histogram finds the bin that holds one, and only that bin is sorted,
/// since sorting all the costs of a small problem takes longer than solving it.
class Quantiles {
 public:
  /// At least one value; all are finite, with positive weights.
  explicit Quantiles(std::vector<WeightedValue> values);

  [[nodiscard]] double lowest() const { return lowest_; }
  [[nodiscard]] double highest() const { return highest_; }
  /// The least value with more than that share of the weight at or below it.
  [[nodiscard]] double at(double level) const;

 private:
  static constexpr int kBins = 256;

  [[nodiscard]] int bin_of(double value) const;

  std::vector<WeightedValue> values_;
  double lowest_;
  double highest_;
  double bins_per_unit_ = 0;
  double total_ = 0;
  std::array<double, kBins> bins_{};
};

}  // namespace sower
