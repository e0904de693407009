#include "host/solvers/correction/plan_cells.hpp"

#include "host/problem/cost_table.hpp"
#include "kernels/common/philox.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sower {
namespace {

/// The seeding of k-means++, with a column as each cell's centre.
class Seeding {
 public:
  Seeding(const Problem& part, const DualPoint& point, const Vec& log_nu)
      : part_(part),
        masses_(part.source.weights.to_host()),
        a_(point.a.to_host()),
        psi_(point.psi.to_host()),
        log_nu_(log_nu.to_host()),
        distances_(masses_.size(), kInfinity),
        needs_(masses_),
        cell_of_(masses_.size()) {}

  /// The row in most need of a cell, which finds a lone far point; -1 if all are served.
  [[nodiscard]] Index neediest_row() const {
    const auto found = std::ranges::max_element(needs_);
    return *found > 0 ? found - needs_.begin() : -1;
  }

  /// A row drawn by its need, which finds a cluster however many lone points there are.
  [[nodiscard]] Index drawn_row(double level) const {
    double left = level * std::reduce(needs_.begin(), needs_.end());
    for (Index i = 0; i < std::ssize(needs_); ++i) {
      left -= needs_[i];
      if (left < 0) return i;
    }
    return neediest_row();
  }

  /// About the column that takes most of the row's mass.
  void add_cell(Index row) {
    // Beyond any finite need, and still safe to sum.
    constexpr double kFarthest = 1e200;
    const Index column = best_column(row);
    const std::vector<double> costs = costs_of(part_.source.side(), one_of(part_.support, column));
    for (Index i = 0; i < std::ssize(costs); ++i) {
      const double distance = costs[i] - a_[i] - psi_[column];
      if (distance < distances_[i]) {
        distances_[i] = distance;
        cell_of_[i] = cells_;
      }
      needs_[i] = masses_[i] * std::clamp(distances_[i], 0.0, kFarthest);
    }
    distances_[row] = std::min(distances_[row], 0.0);
    needs_[row] = 0;
    ++cells_;
  }

  [[nodiscard]] RowCells cells() const {
    RowCells cells(cells_);
    for (Id i = 0; i < std::ssize(masses_); ++i) {
      if (masses_[i] > 0) cells[cell_of_[i]].push_back(i);
    }
    std::erase_if(cells, [](const std::vector<Id>& rows) { return rows.empty(); });
    return cells;
  }

 private:
  static kernels::Side one_of(const Cloud& cloud, Index point) {
    return cloud.side().slice(point, 1, cloud.dimension);
  }

  [[nodiscard]] std::vector<double> costs_of(const kernels::Side& rows,
                                             const kernels::Side& columns) const {
    return tabulate_costs(part_.backend(), part_.cost, rows, columns).to_host();
  }

  [[nodiscard]] Index best_column(Index row) const {
    const std::vector<double> costs = costs_of(one_of(part_.source, row), part_.support.side());
    Index best = 0;
    double highest = -kInfinity;
    for (Index j = 0; j < std::ssize(costs); ++j) {
      const double score = psi_[j] + part_.epsilon * log_nu_[j] - costs[j];
      if (score > highest) {
        highest = score;
        best = j;
      }
    }
    return best;
  }

  const Problem& part_;
  std::vector<double> masses_;
  std::vector<double> a_;
  std::vector<double> psi_;
  std::vector<double> log_nu_;
  /// From each row to its cell's column; and that times its mass, where it is beyond the blur.
  std::vector<double> distances_;
  std::vector<double> needs_;
  std::vector<Index> cell_of_;
  Index cells_ = 0;
};

}  // namespace

RowCells cut_by_plan(const Problem& part, const DualPoint& point, const Vec& log_nu, Index wanted,
                     RandomSource& random) {
  Seeding seeding(part, point, log_nu);
  const std::uint64_t stream = random.next_stream();
  for (Index cell = 0; cell < wanted; ++cell) {
    const double level = kernels::unit_interval(kernels::philox(random.seed, stream, cell).row);
    const Index row = cell % 2 == 0 ? seeding.drawn_row(level) : seeding.neediest_row();
    if (row < 0) break;
    seeding.add_cell(row);
  }
  return seeding.cells();
}

RowCells single_rows(const Cloud& source) {
  const std::vector<double> masses = source.weights.to_host();
  RowCells cells;
  for (Id i = 0; i < source.count; ++i) {
    if (masses[i] > 0) cells.push_back({i});
  }
  return cells;
}

}  // namespace sower
