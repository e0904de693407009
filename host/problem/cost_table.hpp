#pragma once

#include "host/core/vectors.hpp"

namespace sower {

/// Row-major, for a cost of any kind.
Vec tabulate_costs(Backend& backend, const kernels::CostView& cost, const kernels::Side& rows,
                   const kernels::Side& columns);
void tabulate_costs_into(Backend& backend, const kernels::CostView& cost, const kernels::Side& rows,
                         const kernels::Side& columns, double* costs);

/// Throws if the caller's functor has returned NaN or -infinity. Waits for the device.
void check_functor(Backend& backend, const kernels::CostView& cost);

}  // namespace sower
