#pragma once

// The coarse Newton correction of docs/mathematics.md. Between clusters the plan is nearly zero, so
// a sweep barely moves one cluster's potentials against another's. Those slow directions are
// constant on cells, and are solved for exactly.

#include "host/softmin/operator.hpp"
#include "host/solvers/correction/cell_newton.hpp"

#include <vector>

namespace sower {

struct Correction {
  Vec psi;
  /// In the objective. It shows an error that the residual hides.
  double gain = 0;
  /// KL(w after | w before)
  double answer_change = 0;
  /// How far the potentials moved, in the mean square and over epsilon.
  double travel = 0;
};

class Corrector {
 public:
  Corrector(const Problem& problem, Monitor& monitor);

  /// Not with more inputs, or ranks, than a dense Newton step can take.
  static bool applies_to(const Problem& problem);

  /// From a sweep's result, in about one more pass. `mismatch` is the mass that may be left over.
  [[nodiscard]] Correction correct(const DualPoint& point, const PassSettings& settings,
                                   double mismatch);
  /// More cells from now on, as far as the memory allows.
  void refine() { cells_ = refined_cells(); }

  /// About how many sweeps take as long as a correction, now and after refine().
  [[nodiscard]] double price() const { return price_of(cells_); }
  [[nodiscard]] double refined_price() const { return price_of(refined_cells()); }
  [[nodiscard]] bool is_between_grids() const;
  /// Whether each row is a cell, which makes it Newton's method on the whole problem.
  [[nodiscard]] bool is_whole() const { return takes_single_rows(cells_); }
  [[nodiscard]] bool can_be_whole() const { return takes_single_rows(most_cells()); }

 private:
  [[nodiscard]] CellBlock block_of(Index k, const DualPoint& point, const SourceMarginal& rows,
                                   const Vec& log_nu, const PassSettings& settings);
  [[nodiscard]] std::vector<CellBlock> of_every_rank(std::vector<CellBlock> blocks) const;
  [[nodiscard]] CellProblem problem_of(std::vector<CellBlock> blocks, double epsilon) const;
  [[nodiscard]] Index most_cells() const;
  [[nodiscard]] Index refined_cells() const;
  [[nodiscard]] bool takes_single_rows(Index cells) const;
  [[nodiscard]] double price_of(Index cells) const;

  const Problem& problem_;
  Monitor& monitor_;
  /// Each of this rank's inputs, with its layer of the support. Empty until it is needed.
  std::vector<Problem> parts_;
  /// For each of them: the cells wanted, and the costs, once each row is a cell.
  Index cells_;
  std::vector<std::vector<double>> costs_;
  RandomSource random_;
};

}  // namespace sower
