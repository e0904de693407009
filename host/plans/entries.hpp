#pragma once

// A plan's single entries, between the caller's own points.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

namespace sower {

/// Of any one result.
inline constexpr Index kMostEntries = Index{1} << 28;

PlanEntries top_entries(Coupling& plan, Index count);
PlanEntries entries_above(Coupling& plan, double mass);
PlanEntries sample_entries(Coupling& plan, Index count, std::uint64_t seed);
/// Row-major.
std::vector<double> dense_entries(Coupling& plan);

}  // namespace sower
