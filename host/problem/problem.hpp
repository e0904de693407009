#pragma once

#include "host/core/ranks.hpp"
#include "host/problem/cloud.hpp"
#include "host/problem/noise_cost.hpp"

#include <cmath>
#include <memory>
#include <optional>

namespace sower {

using kernels::CostKind;

class Marginal;

/// The sizes of a problem that several ranks share, which their choices must agree on.
struct Extent {
  Index rows = 0;
  Index columns = 0;
  Index groups = 1;
  /// Of the source: one for each input of a barycenter, and otherwise one for each rank.
  Index parts = 1;
  Index pairs_per_pass = 0;
};

/// Of a cost without geometry.
struct CostRange {
  /// The largest finite cost less the smallest.
  double width = 0;
  bool forbids = false;
  /// If so, the mass that may have no plan, since the weights were rounded.
  double spare_mass = 0;
};

/// What every solver is given, as a constant. Transport is the limit eta = infinity, and maximum
/// likelihood the limit eta = 0.
struct Problem {
  kernels::CostView cost{};
  Cloud source;
  Cloud support;
  double epsilon = 1;
  double eta = kInfinity;
  /// How psi becomes nu, which is all that the problems differ in.
  std::shared_ptr<const Marginal> marginal{};
  /// The mass of each group of the clouds; empty without groups. It sums to 1 on each rank.
  std::vector<double> theta{};

  /// The ranks that the source is sharded over, and those that the support is. Only a support that
  /// has groups is sharded.
  Ranks ranks{};
  Ranks support_ranks{};
  std::optional<Extent> whole{};
  /// Measured only where a proof needs it.
  std::optional<CostRange> cost_range{};

  /// Of a matrix or a functor. Costs from the first up mark pairs as unwanted, and set no scale. A
  /// plan exists without those from the second up.
  double least_marker = kInfinity;
  double least_unused_cost = kInfinity;

  /// What eta is to the support: epsilon plus the penalty on the plan's first marginal.
  double source_eta = kInfinity;
  /// What the functor of a deconvolution evaluates.
  std::optional<NoiseCost> noise{};

  [[nodiscard]] bool relaxes_source() const { return std::isfinite(source_eta); }
  [[nodiscard]] Index rows() const { return whole ? whole->rows : source.count; }
  [[nodiscard]] Index columns() const { return whole ? whole->columns : support.count; }
  [[nodiscard]] Index groups() const { return whole ? whole->groups : source.group_count(); }
  [[nodiscard]] Index source_parts() const { return whole ? whole->parts : source.group_count(); }
  [[nodiscard]] Backend& backend() const { return source.weights.backend(); }
  [[nodiscard]] Index pairs() const { return rows() * support.group_size(0); }
  [[nodiscard]] double spare_mass() const { return cost_range ? cost_range->spare_mass : 0; }
  [[nodiscard]] Index points() const { return rows() + columns(); }
  /// This rank's weight in a sum over the source that every rank gets the total of.
  [[nodiscard]] double share_in_column_sums() const { return theta.empty() ? ranks.share() : 1; }
};

/// The two potentials of docs/mathematics.md. psi alone fixes nu. For eta = 0, where psi
/// is 0 on the support of nu, b takes its place.
struct DualPoint {
  Vec a;
  Vec psi;

  [[nodiscard]] DualPoint clone() const { return {a.clone(), psi.clone()}; }
};

}  // namespace sower
