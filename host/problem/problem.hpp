#pragma once

#include "host/problem/cloud.hpp"

#include <cmath>

namespace sower {

using kernels::CostKind;

/// What every solver is given. Transport is the limit eta = infinity.
struct Problem {
  kernels::CostView cost{};
  Cloud source;
  Cloud support;
  double epsilon = 1;
  double eta = kInfinity;

  [[nodiscard]] Backend& backend() const { return source.weights.backend(); }
  [[nodiscard]] bool is_transport() const { return std::isinf(eta); }
  [[nodiscard]] Index pairs() const { return source.count * support.count; }
  [[nodiscard]] Index points() const { return source.count + support.count; }
};

/// The two potentials of docs/mathematics.md. psi alone fixes nu.
struct DualPoint {
  Vec a;
  Vec psi;
};

}  // namespace sower
