#pragma once

// Random pairs of a plan, between the caller's own points.

#include "host/plans/coupling.hpp"

#include <sower/plan.hpp>

namespace sower {

PlanEntries sample_entries(const Coupling& plan, Index count, std::uint64_t seed);

/// A support point for each of the caller's points, which are at those places among `rows`.
std::vector<std::int64_t> partners_of(const Coupling& plan, const Cloud& rows,
                                      std::span<const Id> places, std::uint64_t seed);

}  // namespace sower
