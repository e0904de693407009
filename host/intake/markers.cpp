#include "host/intake/markers.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace sower {
namespace {

/// A gap's width over the scale of the costs below it. Markers that repeat exactly are told from
/// costs at the first. Those that were added to a cost look like distances between clusters, and
/// need the second. Any others need the third, and a size that no measured cost has.
constexpr double kGapBelowRepeats = 100;
constexpr double kGapBelowAddedMarkers = 1e4;
constexpr double kGapBelowAnyMarkers = 1e16;
constexpr double kLeastOfAnyMarkers = 1e19;
/// Over that scale. The costs that a marker was added to may reach further than the others.
constexpr double kWidestAddedLevel = 4;
/// More levels than this, or fewer entries at each of several, are just a small table of costs.
constexpr Index kMostMarkerLevels = 8;
constexpr Index kFewestEntriesOfLevel = 4;
/// Costs this far below a modest number are zeros with rounding errors, and set no scale.
constexpr double kRoundedZeroShare = 1e-12;
constexpr double kModestCost = 1e3;

}  // namespace

void CostHistogram::close(const Ranks& ranks) {
  has_infinity_ =
      ranks.any(bins_[std::bit_cast<std::uint64_t>(kInfinity) >> kMantissaBits].count > 0);
  std::erase_if(bins_, [](const Bin& bin) { return !std::isfinite(bin.lowest); });
  if (ranks.several()) {
    std::vector<double> own;
    for (const Bin& bin : bins_) {
      own.insert(own.end(), {bin.lowest, bin.highest, static_cast<double>(bin.count),
                             static_cast<double>(bin.values)});
    }
    const std::vector<double> all = ranks.concatenate(own);
    bins_.assign(kBins, Bin());
    for (std::size_t k = 0; k < all.size(); k += 4) {
      add(all[k]);
      add(all[k + 1]);
      Bin& bin = bins_[std::bit_cast<std::uint64_t>(all[k]) >> kMantissaBits];
      bin.count += static_cast<Index>(all[k + 2]) - 2;
      bin.values = std::max(bin.values, static_cast<Index>(all[k + 3]));
    }
    std::erase_if(bins_, [](const Bin& bin) { return bin.count == 0; });
  }
  std::ranges::sort(bins_, {}, &Bin::lowest);
}

bool CostHistogram::are_levels(std::size_t first, std::size_t end, const MarkerGap& gap) const {
  if (gap.least_marker < kModestCost && gap.scale < kRoundedZeroShare * gap.width) return false;
  const bool may_be_added = gap.width >= kGapBelowAddedMarkers * gap.scale;
  Index levels = 0;
  Index entries = 0;
  for (std::size_t k = first; k < end; ++k) {
    const Bin& bin = bins_[k];
    const bool added = may_be_added && bin.width() <= kWidestAddedLevel * gap.scale;
    if (!bin.repeats() && !added) return false;
    levels += added ? 1 : bin.values;
    entries += bin.count;
  }
  return levels == 1 || (levels <= kMostMarkerLevels && entries >= kFewestEntriesOfLevel * levels);
}

std::vector<MarkerGap> CostHistogram::gaps(Index points) const {
  std::vector<MarkerGap> found;
  Index below = 0;
  for (const Bin& bin : bins_) below += bin.count;
  std::size_t end = bins_.size();
  for (std::size_t k = end; k-- > 1;) {
    below -= bins_[k].count;
    const double least = bins_[k].lowest;
    const double top = bins_[k - 1].highest;
    const double range = top - bins_[0].lowest;
    const MarkerGap gap{least, least - top, range > 0 ? range : std::abs(top)};
    // Vastly negative costs favour their own pairs, and say nothing against the others.
    if (least <= -bins_[0].lowest) continue;
    // Beside nothing but zeros, a marker is like a cost in other units.
    if (gap.scale == 0 ? least < FLT_MAX : gap.width < kGapBelowRepeats * gap.scale) continue;
    // A diagonal alone may be zeros with rounding errors.
    const bool vast =
        gap.width >= kGapBelowAnyMarkers * gap.scale &&
        (least > detail::kLargestCost || (least >= kLeastOfAnyMarkers && below > points));
    if (!vast && !are_levels(k, end, gap)) continue;
    found.insert(found.begin(), gap);
    end = k;
  }
  return found;
}

/// A bin with many values cannot hold markers unless some cost is far below it. If it holds none,
/// any gap is above it and wider than a multiple of the range up to it.
std::optional<std::pair<double, double>> CostHistogram::unmarked_range() const {
  const Bin* widest = nullptr;
  for (const Bin& bin : bins_) {
    if (bin.repeats() || std::abs(bin.highest) >= kLeastOfAnyMarkers) continue;
    if (widest == nullptr || bin.width() > widest->width()) widest = &bin;
  }
  if (widest == nullptr) return std::nullopt;
  return std::pair(widest->lowest - kGapBelowAddedMarkers / kWidestAddedLevel * widest->width(),
                   widest->highest + kGapBelowRepeats * (widest->highest - bins_[0].lowest));
}

}  // namespace sower
