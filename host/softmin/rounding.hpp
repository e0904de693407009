#pragma once

// What floating point costs a pass that evaluates each pair's cost and exponential.

#include "host/softmin/operator.hpp"

namespace sower {

double unit_roundoff(Arithmetic arithmetic);

/// The marginal's slack for that tolerance, but none that the arithmetic's rounding would hide.
double slack_in(Arithmetic arithmetic, const Problem& problem, double tolerance);

/// Whether floats can hold the exponents at all, for a source that reaches that far.
bool fits_floats(const Problem& problem, double source_squared_reach);
bool fits_floats(const Problem& problem);

/// Whether the squared cost may be expanded into a matrix product, between clouds whose squared
/// radii have that sum.
bool uses_product(const kernels::CostView& cost, const PassSettings& settings,
                  double squared_radius);

/// A search's score is a sum of terms that the potential and twice each point's own cost bound, in
/// the product form and in every other. Its error is at most this times those.
double rounding_of_score(const kernels::CostView& cost, Arithmetic arithmetic);

ErrorBound rounding_bound(const kernels::CostView& cost, const PassSettings& settings,
                          bool as_product);

}  // namespace sower
