#pragma once

// The few points that no cell can stand for.
//
// A far source point sends all its mass to one extreme point of the support. If that point shares
// a cell, extending psi to it overshoots and nu collapses onto it; if the source point shares a
// cell, its mass is missed. Both kinds of point are pinned: from then on each has a cell to itself.

#include "host/accuracy/probes.hpp"
#include "host/cells/coarsening.hpp"
#include "host/checkpoints/archive.hpp"

namespace sower {

/// One level's extended potentials, with the cells that they came from.
struct Extension {
  const DualPoint& point;
  const Target& target;
  const Membership& rows;
  const Membership& columns;
  /// a at each cell of the source.
  const Vec& coarse_a;
};

class Outliers {
 public:
  explicit Outliers(const Problem& problem);

  /// 1 for a pinned point, and 0 for the others.
  [[nodiscard]] const Vec& row_pins() const { return row_pins_; }
  [[nodiscard]] const Vec& column_pins() const { return column_pins_; }

  /// Pins what this level shows, and returns where its probes should look. Returns nothing, and
  /// pins nothing, if forbidden pairs leave a point with mass without a partner among the cells.
  std::optional<ProbeEmphasis> inspect(const Extension& level, const Passes& passes,
                                       RandomSource& random);

  void persist(Archive& archive);

 private:
  /// It waits, and returns false if the survey found a stranded point on any rank.
  bool pin_hidden_rows(const kernels::ExtendedSide& rows, const Vec& coarse_a,
                       const Deferred<kernels::ExtensionSums>& survey);
  /// Of these rows alone, each with mass 1 and its exact potential.
  [[nodiscard]] Vec softmin_onto_support(const Cloud& rows, const Potential& potential,
                                         const Passes& passes) const;

  const Problem& problem_;
  Vec row_pins_;
  Vec column_pins_;
};

}  // namespace sower
