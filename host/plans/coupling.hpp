#pragma once

#include "host/plans/plan_passes.hpp"
#include "host/problem/placement.hpp"

namespace sower {

/// One side of one input's plan.
struct PlanSide {
  /// The solver's points, weighted by the side's marginal.
  Cloud cloud;
  /// As a pass takes it.
  Vec potential;
  /// For each of the caller's points: the point of `cloud` that stands for it, and its own mass.
  std::vector<Id> places;
  std::vector<double> masses;

  /// After a multiscale solve, what stands for `cloud` as a pass's columns.
  struct Cells {
    Cloud cloud;
    Vec potential;
    std::vector<Id> cell_of;
    /// Where a cell's point is a member and not the centroid, that member.
    std::vector<Id> picks;
  };
  std::optional<Cells> cells;

  [[nodiscard]] const Cloud& nodes() const { return cells ? cells->cloud : cloud; }
  [[nodiscard]] const Vec& node_potential() const { return cells ? cells->potential : potential; }
  [[nodiscard]] Id node_of(std::size_t point) const {
    return cells ? cells->cell_of[places[point]] : places[point];
  }
  /// For each of the caller's points, the part of its node's mass that it gets.
  [[nodiscard]] std::vector<double> node_shares() const;
};

/// The caller's points of a side, node by node.
struct Members {
  explicit Members(const PlanSide& side);

  [[nodiscard]] std::span<Id> of(Id node) {
    return std::span(points).subspan(starts[node], starts[node + 1] - starts[node]);
  }

  std::vector<Id> points;
  std::vector<Id> starts;
};

/// A solved problem, with where the caller's points are in it.
struct Solved {
  const Problem& problem;
  const Fit& fit;
  const Placement& source;
  const Placement& support;
  double tolerance;
  /// Of the normalised plan's first marginal.
  const Vec& log_rows;
};

enum class PlanKind : std::uint8_t {
  /// Through the cells of a multiscale solve, if it left any.
  by_cells,
  exact,
  /// Each row is Bayes' rule with nu as the prior.
  posterior,
};

/// The plan between one input and the support. Rows are normalised, so its first marginal is mu.
/// Arrays are on the host, row-major, and in the caller's order.
class Coupling {
 public:
  /// Without `with_source`, only the calls that take rows, onto the source, may be used.
  Coupling(const Solved& solved, Index input, PlanKind kind, bool with_source = true);
  Coupling(const Coupling&) = delete;
  Coupling& operator=(const Coupling&) = delete;

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Passes& passes() const { return passes_; }
  [[nodiscard]] const PlanSide& side(Onto onto) const {
    return onto == Onto::source ? source_ : support_;
  }

  /// For each point of one side, the mean under the plan of the other side's values.
  std::vector<double> means(Onto onto, std::span<const double> values, int width);
  /// The plan's row or column sums.
  std::vector<double> marginal(Onto onto);
  /// For each point of one side, the mean gradient of the cost in its embedded coordinates.
  std::vector<double> mean_cost_gradients(Onto onto);
  /// At each point of side(onto).cloud, what normalises its part of the plan.
  [[nodiscard]] Vec softmin(Onto onto);

  /// The same at any points of a side. Onto the support, they take the source's potential as it
  /// stands, which is a guess until prepare() or one of the calls above has normalised the rows.
  [[nodiscard]] std::vector<double> means_at(Onto onto, const Cloud& rows,
                                             std::span<const double> values, int width) const;
  [[nodiscard]] std::vector<double> mean_cost_gradients_at(Onto onto, const Cloud& rows) const;
  [[nodiscard]] Vec softmin_at(Onto onto, const Cloud& rows) const;

  /// Puts new points of the source's side in spatial order, if that lets passes skip pairs. Returns
  /// each one's place.
  std::vector<Id> order_for_skipping(Cloud& rows) const;

  /// Readies the potential that a pass onto that side takes.
  void prepare(Onto onto);
  /// Until it has normalised its own rows, it uses the other plan's normalisers.
  void borrow_normalisers(const Coupling& other);
  /// Cuts the cells several times finer. Returns false if they would then save too little.
  bool refine();

 private:
  const Problem& problem_;
  Monitor unlimited_;
  Passes passes_;
  PlanSide source_;
  PlanSide support_;
  bool rows_normalised_ = false;
  /// Once refined: the cells that each side is cut into.
  Index finer_cells_ = 0;
};

inline Onto other_side(Onto onto) { return onto == Onto::source ? Onto::support : Onto::source; }

/// As the rows or columns of a pass: they have no weights.
Cloud points_at(const Cloud& cloud, const Buffer<Id>& picks);
Cloud points_at(const Cloud& cloud, std::span<const Id> picks);

/// Rows of `width` values.
std::vector<double> gather(const std::vector<double>& values, std::span<const Id> picks,
                           int width = 1);

}  // namespace sower
