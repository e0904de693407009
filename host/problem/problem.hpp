#pragma once

#include "host/problem/cloud.hpp"
#include "host/problem/mixing.hpp"

#include <cmath>
#include <functional>
#include <optional>

namespace sower {

using kernels::CostKind;

class Passes;

/// A sweep's two passes: a from the support's potential, and then psi from a.
struct SourcePasses {
  Vec a;
  Vec psi;
  /// Of a under mu: its mean, and its root mean square.
  double mean = 0;
  double size = 0;
};

/// The sizes of a problem that several ranks share, which their choices must agree on.
struct Extent {
  Index rows = 0;
  Index columns = 0;
  Index groups = 1;
  Index pairs_per_pass = 0;
};

/// What every solver is given. Transport is the limit eta = infinity, and maximum likelihood the
/// limit eta = 0.
struct Problem {
  kernels::CostView cost{};
  Cloud source;
  Cloud support;
  double epsilon = 1;
  double eta = kInfinity;
  /// For a barycenter or a mixture. The support's weights are then M times its prior.
  std::shared_ptr<const Mixing> mixing{};
  /// For a source that is not held whole. `source` is then only a part of it.
  std::function<SourcePasses(const Passes&, const Vec& potential)> pass_over_chunks{};

  /// With several, `source` is this rank's shard, and so are a barycenter's layers of `support`.
  Ranks ranks{};
  std::optional<Extent> whole{};

  /// The ranks over which vectors on the support are sharded: none but for a barycenter.
  [[nodiscard]] Ranks layer_ranks() const { return is_barycenter() ? ranks : Ranks(); }
  [[nodiscard]] Index rows() const { return whole ? whole->rows : source.count; }
  [[nodiscard]] Index columns() const { return whole ? whole->columns : support.count; }
  [[nodiscard]] Index groups() const { return whole ? whole->groups : source.group_count(); }
  [[nodiscard]] Backend& backend() const { return source.weights.backend(); }
  [[nodiscard]] bool is_transport() const { return std::isinf(eta); }
  [[nodiscard]] bool is_likelihood() const { return eta == 0; }
  [[nodiscard]] bool is_barycenter() const { return !source.groups.empty(); }
  [[nodiscard]] Index pairs() const { return rows() * support.group_size(0); }
  [[nodiscard]] Index points() const { return rows() + columns(); }
};

/// The two potentials of docs/mathematics.md. psi alone fixes nu. For eta = 0, where psi
/// is 0 on the support of nu, b takes its place.
struct DualPoint {
  Vec a;
  Vec psi;

  [[nodiscard]] DualPoint clone() const { return {a.clone(), psi.clone()}; }
};

}  // namespace sower
