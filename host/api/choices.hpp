#pragma once

// What `auto` means for the device and the tolerance.

#include "host/api/request.hpp"
#include "host/problem/fit.hpp"

namespace sower {

/// One for all of them.
std::unique_ptr<Backend> open_device(std::span<const Request> requests, const Options& options,
                                     const Ranks& ranks, const Warn& warn = {});
inline std::unique_ptr<Backend> open_device(const Request& request, const Options& options,
                                            const Ranks& ranks, const Warn& warn = {}) {
  return open_device({&request, 1}, options, ranks, warn);
}

/// The options' device, with an automatic one as the GPU whatever the problem's size.
Device gpu_if_any(const Request& request, const Options& options);

/// Sweeps over so few pairs take only moments.
inline constexpr Index kMostPairsOfSmall = Index{1} << 26;

/// `pairs` counts the caller's points, before any are merged.
double choose_tolerance(const Request& request, const Options& options, Index pairs);

/// None if the caller set a tolerance, which then says all that `converged` means.
ObjectiveGoal choose_objective_goal(const Request& request, const Options& options,
                                    const Problem& problem);

/// Before intake, so a guess where the support is still to be chosen.
double pairs_of(const Given& given);

}  // namespace sower
