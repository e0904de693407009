#pragma once

// A plan's single entries, between the caller's own points.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

#include <string_view>

namespace sower {

/// Of any one result.
inline constexpr Index kMostEntries = Index{1} << 28;

/// Refuses more than that.
void check_entry_count(double entries, std::string_view what, std::string_view advice);

/// If the plan has cells, these two search only the likeliest.
PlanEntries top_entries(Coupling& plan, Index count);
PlanEntries entries_above(Coupling& plan, double mass);
/// Row-major.
std::vector<double> dense_entries(Coupling& plan);

}  // namespace sower
