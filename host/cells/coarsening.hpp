#pragma once

#include "host/cells/cells.hpp"
#include "host/core/monitor.hpp"
#include "host/problem/problem.hpp"

namespace sower {

/// How the points of a side fall into cells.
struct Membership {
  Buffer<Id> cell_of;
  /// For each cell, a member drawn from it, and how many of its points have mass.
  Buffer<Id> picks;
  Vec members;
};

/// A problem with one point for each cell of another.
struct Coarsening {
  Problem problem;
  Membership rows;
  Membership columns;
  /// The fine psi at the coarse support; empty if none was given.
  Vec psi;
};

/// Makes the levels of one problem.
class Coarsener {
 public:
  struct Request {
    /// About this many for the support, and as many for each input of the source.
    Index cells;
    /// What the support is cut by.
    const Law& law;
    const Vec& psi;
    /// A point whose pin is positive gets a cell to itself.
    const Vec& row_pins;
    const Vec& column_pins;
  };

  explicit Coarsener(const Problem& problem) : problem_(problem) {}

  Coarsening coarsen(const Request& request, RandomSource& random, Monitor& monitor);

 private:
  void score_source();
  [[nodiscard]] Cells cut_inputs(const Request& request) const;
  void coarsen_layers(const Request& request, RandomSource& random, Coarsening& coarse) const;

  const Problem& problem_;
  /// Of each input. The source is cut by its weights, so every level has the same.
  std::vector<Vec> source_scores_;
};

}  // namespace sower
