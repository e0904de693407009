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

/// A solved problem, with where the caller's points are in it.
struct Solved {
  const Problem& problem;
  const Fit& fit;
  const Placement& source;
  const Placement& support;
  double tolerance;
};

enum class PlanKind : std::uint8_t {
  as_solved,
  exact,
  /// Each row is Bayes' rule with nu as the prior.
  posterior,
};

/// The plan between one input and the support. Rows are normalised, so its first marginal is mu.
/// Arrays are on the host, row-major, and in the caller's order.
class Coupling {
 public:
  /// Without `with_source`, only source_means_at() may be used.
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
  /// The same for points that are not the source's.
  [[nodiscard]] std::vector<double> source_means_at(const Cloud& rows,
                                                    std::span<const double> values,
                                                    int width) const;
  /// The plan's row or column sums.
  std::vector<double> marginal(Onto onto);
  /// For each point of one side, the mean gradient of the cost in its embedded coordinates.
  std::vector<double> mean_cost_gradients(Onto onto);
  /// At each point of side(onto).cloud, what normalises its part of the plan.
  [[nodiscard]] Vec softmin(Onto onto);

 private:
  /// The side that a pass onto `onto` sums over, with its potential ready.
  const PlanSide& opposite(Onto onto);
  [[nodiscard]] std::vector<double> means_at(Onto onto, const Cloud& rows, const PlanSide& from,
                                             std::span<const double> values, int width) const;

  const Problem& problem_;
  Monitor unlimited_;
  Passes passes_;
  PlanSide source_;
  PlanSide support_;
  bool rows_normalised_ = false;
};

/// Rows of `width` values.
std::vector<double> gather(const std::vector<double>& values, std::span<const Id> picks,
                           int width = 1);

}  // namespace sower
