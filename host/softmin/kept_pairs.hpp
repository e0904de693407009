#pragma once

// The pairs that a screen lets through, with a bound on all the others. See docs/operators.md.

#include "host/softmin/operator.hpp"

#include <optional>

namespace sower {

/// A pair is kept if its cost is below the sum of its two points' levels. They are finite.
struct Levels {
  Vec source;
  Vec support;
};

struct Screening {
  /// The problem, or the same with its costs stored.
  const Problem& problem;
  Monitor& monitor;
  double epsilon;
  /// In cost: how far the levels lie above the pairs that matter. The screen's rounding is kept
  /// well within it.
  double depth;
  Index capacity;
  /// Whether whole tiles may be proven empty.
  bool skips = false;
};

class KeptPairs {
 public:
  /// With the scratch for sorting them.
  static constexpr double kBytesPerPair = 64;

  /// Each point's pairs, by ascending partner.
  struct Lists {
    Buffer<std::uint64_t> starts;
    Buffer<Id> partners;
    Vec costs;
  };

  /// Pairs of the source's points that stay, if their costs are within `reach` of the new levels.
  struct Earlier {
    Lists lists;
    double reach;
  };

  /// One pass over all pairs. Empty if more than the capacity pass.
  static std::optional<KeptPairs> screen(const Screening& how, Levels levels,
                                         std::optional<Earlier> earlier = {});
  [[nodiscard]] Earlier retained_within(double reach) && { return {std::move(of_source_), reach}; }

  [[nodiscard]] Index count() const { return of_source_.partners.size(); }
  [[nodiscard]] const Lists& lists(Onto onto) const {
    return onto == Onto::source ? of_source_ : of_support_;
  }

  /// Over the kept pairs alone. The potential has its log-weights.
  [[nodiscard]] Vec softmin(Onto onto, const Vec& potential, double epsilon) const;
  /// A bound on what the other pairs would take off any of those softmins, in units of epsilon.
  /// It waits for the device.
  [[nodiscard]] double dropped(Onto onto, const Vec& potential, const Vec& softmin,
                               double epsilon) const;

 private:
  KeptPairs() = default;

  Lists of_source_;
  Lists of_support_;
  /// Every other pair costs at least their sum.
  Levels levels_;
};

/// For each row, a level that at least `rank` of the columns have a pair below, roughly, given the
/// columns' own levels.
Vec rank_levels(const Screening& how, const Pairs& pairs, const Vec& column_levels, Index rank);

}  // namespace sower
