#pragma once

// From what the caller gave to a Problem, refusing what breaks a rule.

#include "host/problem/problem.hpp"

#include <sower/cost.hpp>
#include <sower/errors.hpp>

#include <string_view>

namespace sower {

inline constexpr Index kMostPoints = (Index{1} << 31) - 1024;
inline constexpr Index kMostDimensions = 65535;

/// The memory that a Problem's cost points into.
struct CostStorage {
  Cost given;
  Buffer<std::byte> matrix_copy;
  Buffer<unsigned long long> functor_fault;
};

struct Intake {
  CostStorage storage;
  /// The caller's own coordinates, where the Problem's are not just those less `centre`.
  Vec source_points;
  Vec support_points;
  int dimension = 0;
  std::vector<double> centre;
  /// Without epsilon and eta.
  Problem problem;
};

/// `support_name` is the field that messages name: "prior" or "target".
Intake take_in(Backend& backend, const Measure& source, const Measure& support, const Cost& cost,
               std::string_view support_name);

/// Refuses a cost matrix that leaves no plan with these marginals' supports.
void check_every_point_is_reached(const Problem& problem);

/// Throws if the caller's functor has returned NaN or -infinity. Waits for the device.
void check_functor(Backend& backend, const kernels::CostView& cost);

/// A point with mass and no allowed pair. `id` is its number in the caller's order.
class StrandedPoint : public InvalidInput {
 public:
  StrandedPoint(bool in_source, Index id);
};

}  // namespace sower
