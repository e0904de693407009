#pragma once

// Huge finite costs that stand for "forbidden". docs/costs.md has the rule.

#include "host/core/ranks.hpp"

#include <bit>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace sower {

/// A stretch with no cost in it, and only markers above it.
struct MarkerGap {
  double least_marker;
  double width;
  /// Of the costs below it: their range, or their size if they are all equal.
  double scale;
};

/// The finite costs of each sign and binary exponent.
class CostHistogram {
 public:
  void add(double cost) {
    Bin& bin = bins_[std::bit_cast<std::uint64_t>(cost) >> kMantissaBits];
    bin.count += 1;
    // With no branch, which scattered markers would make unpredictable.
    bin.values += static_cast<Index>(cost != bin.lowest) * static_cast<Index>(cost != bin.highest);
    bin.lowest = cost < bin.lowest ? cost : bin.lowest;
    bin.highest = cost > bin.highest ? cost : bin.highest;
  }

  /// Ends the adding, and takes in the other ranks' costs.
  void close(const Ranks& ranks);

  [[nodiscard]] bool has_infinity() const { return has_infinity_; }
  /// Of the finite costs; -infinity if there are none.
  [[nodiscard]] double highest() const { return bins_.empty() ? -kInfinity : bins_.back().highest; }
  /// In ascending order. `points` is the length of the longer side.
  [[nodiscard]] std::vector<MarkerGap> gaps(Index points) const;
  /// From a sample: bounds such that a matrix which stays within them has no markers.
  [[nodiscard]] std::optional<std::pair<double, double>> unmarked_range() const;

 private:
  static constexpr unsigned kMantissaBits = 52;
  static constexpr std::size_t kBins = 4096;

  struct Bin {
    double lowest = kInfinity;
    double highest = -kInfinity;
    Index count = 0;
    /// How many differ: exact up to 2, and too high beyond.
    Index values = 0;

    [[nodiscard]] double width() const { return highest - lowest; }
    [[nodiscard]] bool repeats() const { return values <= 2; }
  };

  [[nodiscard]] bool are_levels(std::size_t first, std::size_t end, const MarkerGap& gap) const;

  /// Once closed, only those with a cost, in ascending order.
  std::vector<Bin> bins_ = std::vector<Bin>(kBins);
  bool has_infinity_ = false;
};

}  // namespace sower
