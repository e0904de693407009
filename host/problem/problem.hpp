#pragma once

#include "host/problem/cloud.hpp"
#include "host/problem/mixing.hpp"

#include <cmath>
#include <functional>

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

  [[nodiscard]] Backend& backend() const { return source.weights.backend(); }
  [[nodiscard]] bool is_transport() const { return std::isinf(eta); }
  [[nodiscard]] bool is_likelihood() const { return eta == 0; }
  [[nodiscard]] bool is_barycenter() const { return !source.groups.empty(); }
  [[nodiscard]] Index pairs() const { return source.count * support.group_size(0); }
  [[nodiscard]] Index points() const { return source.count + support.count; }
};

/// The two potentials of docs/mathematics.md. psi alone fixes nu. For eta = 0, where psi
/// is 0 on the support of nu, b takes its place.
struct DualPoint {
  Vec a;
  Vec psi;
};

}  // namespace sower
