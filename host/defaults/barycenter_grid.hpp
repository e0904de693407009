#pragma once

#include "host/defaults/barycenter_points.hpp"

namespace sower {

/// A grid around where the barycenter must lie, for a flat metric in up to three dimensions. It
/// warns, if given a way to, where the grid cannot show the inputs' bumps.
PointRows barycenter_grid(const BarycenterInputs& inputs, Metric metric, const Warn& warn);

}  // namespace sower
