#include "host/solvers/precision.hpp"

#include "host/softmin/rounding.hpp"

namespace sower {
namespace {

/// Below this, a sweep's time is not in its passes, so floats would save nothing.
constexpr Index kFewestPairsForFloats = Index{1} << 14;
/// In fewer, the exponentials take longer than the products.
constexpr int kFewestTensorDimensions = 16;

Arithmetic narrowest(const Problem& problem, Precision asked) {
  const bool small = asked == Precision::automatic && problem.pairs() < kFewestPairsForFloats;
  if (asked == Precision::f64 || small || !fits_floats(problem)) return Arithmetic::f64;
  const bool tensor = asked == Precision::tf32 && problem.backend().capabilities().tensor_cores &&
                      problem.cost.kind == CostKind::squared &&
                      problem.cost.dimension >= kFewestTensorDimensions;
  return tensor ? Arithmetic::tf32 : Arithmetic::f32;
}

}  // namespace

PrecisionLadder::PrecisionLadder(const Problem& problem, Precision asked)
    : asked_(asked), arithmetic_(narrowest(problem, asked)) {}

Precision PrecisionLadder::used() const {
  if (arithmetic_ == Arithmetic::tf32) return Precision::tf32;
  return arithmetic_ == Arithmetic::f32 || checking_ ? Precision::f32 : Precision::f64;
}

bool PrecisionLadder::climb() {
  if (arithmetic_ == Arithmetic::f64) return false;
  arithmetic_ = arithmetic_ == Arithmetic::tf32 ? Arithmetic::f32 : Arithmetic::f64;
  checking_ = is_capped() && arithmetic_ == Arithmetic::f64;
  return true;
}

void PrecisionLadder::climb_until(const std::function<double(Arithmetic)>& error_in,
                                  double allowed) {
  const Arithmetic widest = is_capped() ? Arithmetic::f32 : Arithmetic::f64;
  while (arithmetic_ != widest && arithmetic_ != Arithmetic::f64 &&
         !(error_in(arithmetic_) < allowed)) {
    climb();
  }
}

}  // namespace sower
