#pragma once

// The few points that no cell can stand for.
//
// A far source point sends all its mass to one extreme point of the support. If that point shares
// a cell, extending psi to it overshoots and nu collapses onto it; if the source point shares a
// cell, its mass is missed. Both kinds of point are pinned: from then on each has a cell to itself.

#include "host/accuracy/probes.hpp"
#include "host/cells/cells.hpp"
#include "host/checkpoints/archive.hpp"

namespace sower {

/// One level's extended potentials, with the cells that they came from.
struct Extension {
  const DualPoint& point;
  const Target& target;
  const Cells& rows;
  const Cells& columns;
  /// a at each cell of the source.
  const Vec& coarse_a;
};

class Outliers {
 public:
  explicit Outliers(const Problem& problem);

  /// Positive for a pinned point.
  [[nodiscard]] const Vec& row_pins() const { return row_pins_; }
  [[nodiscard]] const Vec& column_pins() const { return column_pins_; }

  /// Pins what this level shows, and returns where its probes should look.
  ProbeEmphasis inspect(const Extension& level, const Passes& passes, RandomSource& random);

  void persist(Archive& archive);

 private:
  void pin_hidden_rows(const Extension& level);
  /// For each support point, how many of these rows' worth of mass it gets.
  [[nodiscard]] Vec destinations(const Cloud& rows, const Extension& level,
                                 const Passes& passes) const;

  const Problem& problem_;
  Vec row_pins_;
  Vec column_pins_;
};

}  // namespace sower
