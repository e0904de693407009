#pragma once

// The plan's rows and columns, which the checks before the solve share with the outputs after it.

#include "host/cli/reading/inputs.hpp"

namespace sower::cli {

/// `source` is a position in Inputs::sources.
std::int64_t plan_rows(const Inputs& inputs, std::size_t source);
std::int64_t plan_columns(const Inputs& inputs, const Matrix& support);
/// Of every source's plan, and of the points to map.
double count_pairs(const Inputs& inputs, const Solution& solution);

/// What --map is of.
const LoadedMeasure& mapped_points(const PlanArguments& plan, const Inputs& inputs);

}  // namespace sower::cli
