#pragma once

// Drawing points by weight: alias tables for single draws, and stratified draws for samples.

#include "kernels/common/philox.hpp"

namespace sower::kernels {

/// A slot keeps its own point with probability threshold / 2^32, and otherwise gives `alias`.
struct alignas(8) AliasEntry {
  std::uint32_t threshold;
  Id alias;
};

/// One slot's worth of probability, in the fixed point that makes the table's sums exact.
inline constexpr std::uint64_t kSlot = std::uint64_t{1} << 32U;

/// A slot in the high half, and a place within it in the low half. Integer arithmetic, so that no
/// draw can land on `count`.
SOWER_HD std::uint64_t table_position(std::uint64_t bits, Index count) {
  const auto size = static_cast<std::uint64_t>(count);
  return (bits >> 32U) * size + (((bits & (kSlot - 1)) * size) >> 32U);
}

/// A null table is uniform.
SOWER_HD Id point_at(std::uint64_t position, const AliasEntry* table) {
  const auto slot = static_cast<Id>(position >> 32U);
  if (table == nullptr) return slot;
  const AliasEntry entry = table[slot];
  // A mask rather than a branch, which a CPU would mispredict half the time.
  const Id keep = -static_cast<Id>(static_cast<std::uint32_t>(position) < entry.threshold);
  return (slot & keep) | (entry.alias & ~keep);
}

SOWER_HD std::uint64_t slots_of(double probability, Index count) {
  return static_cast<std::uint64_t>(
      std::rint(probability * static_cast<double>(count) * static_cast<double>(kSlot)));
}

/// How far each point is below or above one slot.
struct AliasImbalance {
  const double* law;
  Index count;
  std::uint64_t* deficits;
  std::uint64_t* excesses;

  SOWER_HD void operator()(Index i) const {
    const std::uint64_t share = slots_of(law[i], count);
    deficits[i] = share < kSlot ? kSlot - share : 0;
    excesses[i] = share > kSlot ? share - kSlot : 0;
  }
};

/// The sweeping construction, in which heavy points fill light ones in order, with each slot's
/// outcome read off the running sums of AliasImbalance so that all are found in parallel.
struct FillAliasTable {
  const double* law;
  Index count;
  const std::uint64_t* deficits;
  const std::uint64_t* excesses;
  AliasEntry* table;

  SOWER_HD void operator()(Index i) const {
    const std::uint64_t share = slots_of(law[i], count);
    std::uint64_t kept = lesser(share, std::uint64_t{kSlot});
    Index donor = i;
    if (share < kSlot) {
      donor = first_above(excesses, count, deficits[i] - (kSlot - share));
    } else if (share > kSlot) {
      // The light point that uses up this one's excess overdraws it, and the next donor repays.
      const Index last_filled = first_above(deficits, count, excesses[i] - 1);
      if (last_filled < count) kept -= deficits[last_filled] - excesses[i];
      donor = first_above(excesses, count, excesses[i]);
    }
    // Rounding can leave the last slots without a donor; a point without mass must not keep its.
    if (donor == count) {
      donor = share == 0 && excesses[count - 1] > 0
                  ? first_above(excesses, count, excesses[count - 1] - 1)
                  : i;
    }
    table[i] = kept == kSlot ? AliasEntry{0, static_cast<Id>(i)}
                             : AliasEntry{static_cast<std::uint32_t>(kept), static_cast<Id>(donor)};
  }
};

/// 1 for a point with mass, and 0 for one without.
struct MarkPositive {
  const double* weights;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = weights[i] > 0 ? 1 : 0; }
};

/// What sgd needs to know about a point that it draws from a law other than the point's measure.
struct alignas(8) DrawOdds {
  float log_importance;  ///< log(weight / probability)
  float probability;
};

struct FillDrawOdds {
  const double* weights;
  const double* law;
  DrawOdds* odds;

  SOWER_HD void operator()(Index i) const {
    odds[i] = {law[i] > 0 ? static_cast<float>(std::log(weights[i] / law[i])) : 0.0F,
               static_cast<float>(law[i])};
  }
};

/// For new weights under the same law.
struct ReweighDraws {
  const double* log_weights;
  DrawOdds* odds;

  SOWER_HD void operator()(Index i) const {
    // As good as no weight, and finite in every kernel's floats.
    constexpr double kLeast = -1e4;
    if (!(odds[i].probability > 0)) return;
    const double log_odds = log_weights[i] - std::log(static_cast<double>(odds[i].probability));
    odds[i].log_importance = static_cast<float>(greater(kLeast, log_odds));
  }
};

struct CountPositive : Summed {
  const double* values;
  SOWER_HD double operator()(Index i, int /*k*/) const { return values[i] > 0 ? 1 : 0; }
};

/// A law, or a mixture of two that is computed as it is read.
struct LawView {
  const double* first;
  const double* second = nullptr;
  double second_share = 0;
  /// If it is given, the second law is uniform over the points where `second` is positive, and this
  /// is their number.
  const double* positives = nullptr;

  SOWER_HD double operator[](Index i) const {
    if (second == nullptr) return first[i];
    const double rest = (1 - second_share) * first[i];
    if (positives == nullptr) return rest + second_share * second[i];
    return second[i] > 0 ? rest + second_share / *positives : rest;
  }
};

struct StoreLaw {
  LawView law;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = law[i]; }
};

/// Potentials that have blown up give laws that are not numbers. Those count as 0.
struct QuantiseLaw {
  /// Leaves room for a total that rounding has taken above 1.
  static constexpr double kWhole = 0x1p62;

  LawView law;
  std::uint64_t* out;

  SOWER_HD void operator()(Index i) const {
    const double probability = law[i];
    out[i] = probability > 0 ? static_cast<std::uint64_t>(lesser(probability, 1.0) * kWhole) : 0;
  }
};

/// One draw from each of `strata` equal parts of the law whose running sum is `cumulative`.
struct DrawStratified {
  const std::uint64_t* cumulative;
  Index count;
  Index strata;
  std::uint64_t seed;
  std::uint64_t stream;
  Id* picks;

  SOWER_HD void operator()(Index stratum) const { picks[stratum] = pick(stratum); }

  /// It is one of the points even if the law has no mass.
  [[nodiscard]] SOWER_HD Id pick(Index stratum) const {
    const std::uint64_t total = cumulative[count - 1];
    const double within =
        unit_interval(philox(seed, stream, static_cast<std::uint64_t>(stratum)).row);
    const double fraction = (static_cast<double>(stratum) + within) / static_cast<double>(strata);
    const auto target = static_cast<std::uint64_t>(fraction * static_cast<double>(total));
    return static_cast<Id>(first_above(cumulative, count - 1, lesser(target, total - 1)));
  }
};

}  // namespace sower::kernels
