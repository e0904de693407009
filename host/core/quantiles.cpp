#include "host/core/quantiles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower {

Quantiles::Quantiles(std::vector<WeightedValue> values)
    : values_(std::move(values)), lowest_(values_.front().value), highest_(lowest_) {
  double lowest = lowest_;
  double highest = highest_;
  for (const WeightedValue& one : values_) {
    lowest = std::min(lowest, one.value);
    highest = std::max(highest, one.value);
  }
  lowest_ = lowest;
  highest_ = highest;
  // Without a usable range, one bin holds them all.
  if (const double scale = (kBins - 1) / (highest - lowest); std::isnormal(scale))
    bins_per_unit_ = scale;
  for (const WeightedValue& one : values_) bins_[bin_of(one.value)] += one.weight;
  total_ = std::accumulate(bins_.begin(), bins_.end(), 0.0);
}

int Quantiles::bin_of(double value) const {
  return bins_per_unit_ > 0 ? static_cast<int>((value - lowest_) * bins_per_unit_) : 0;
}

double Quantiles::at(double level) const {
  // Keeps rounding from deciding a tie, which equal weights make common.
  constexpr double kNudge = 1e-9;
  double remaining = (level + kNudge) * total_;
  int bin = 0;
  for (; bin < kBins && remaining > bins_[bin]; ++bin) remaining -= bins_[bin];
  if (bin == kBins) return highest_;

  std::vector<WeightedValue> members;
  for (const WeightedValue& one : values_) {
    if (bin_of(one.value) == bin) members.push_back(one);
  }
  std::ranges::sort(members, {}, &WeightedValue::value);
  for (const WeightedValue& one : members) {
    remaining -= one.weight;
    if (remaining <= 0) return one.value;
  }
  return members.back().value;
}

}  // namespace sower
