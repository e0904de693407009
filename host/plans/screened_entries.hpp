#pragma once

// A plan's true largest entries: the tiles screen every pair, and doubles decide among the rest.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

#include <functional>

namespace sower {

/// The plan has no cells.
PlanEntries screen_top(Coupling& plan, Index count);
/// `check_count` is told how many entries there are at least, before they take up memory.
PlanEntries screen_above(Coupling& plan, double mass,
                         const std::function<void(Index)>& check_count);

}  // namespace sower
