#pragma once

// The dual H, restricted to one shift of `a` for each cell of rows. The columns stay whole and take
// their exact psi, so it is concave for every marginal. All is in units of epsilon, on the host.

#include "host/core/monitor.hpp"
#include "host/core/sparse_matrix.hpp"

#include <vector>

namespace sower {

/// The cells of one input, against its layer of the support.
struct CellBlock {
  std::vector<double> masses;
  /// log sum_i mu_i exp((a_i - C_ij) / epsilon) over each cell's rows, one cell after another. It
  /// is kept in logarithms, since across a gap it is far below any double.
  std::vector<double> log_kernel;
  /// Only if the kernel is sparse. It is then listed column by column, from these starts and for
  /// these cells. It is the only block, M is the identity, and the tilt is below 1.
  std::vector<std::uint64_t> starts{};
  std::vector<Id> cells{};
};

struct CellProblem {
  std::vector<CellBlock> blocks;
  /// The M of nu = M w, whose rows count through the blocks' columns.
  std::vector<SparseEntry> mixing;
  std::vector<double> log_prior;
  /// epsilon / eta
  double tilt = 0;
  /// Epsilon over the source's penalty. A cell's mass falls like exp(-this * its shift).
  double source_tilt = 0;
};

struct CellSolution {
  /// Through the blocks' columns.
  std::vector<double> psi;
  /// In H.
  double gain = 0;
  /// KL(w | w without the shifts)
  double answer_change = 0;
  /// The shifts' standard deviation, by mass.
  double travel = 0;
  /// Whether it stopped because the shifts were as far apart as they may be.
  bool went_far = false;
};

/// Newton's method, until the cells' masses are off by `mismatch` in all.
CellSolution solve_cells(CellProblem problem, double mismatch, Monitor& monitor,
                         double widest_shifts = kInfinity);

}  // namespace sower
