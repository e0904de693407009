#pragma once

#include <sower/arrays.hpp>
#include <sower/cost.hpp>
#include <sower/export.hpp>
#include <sower/options.hpp>
#include <sower/solution.hpp>

#include <optional>
#include <string_view>

namespace sower {

/// Minimise OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the prior's points.
struct EstimateProblem {
  Measure source{};
  Measure prior{};
  Cost cost = Metric::sqeuclidean;
  /// In the cost's units. Left out, it follows the spread of the cost.
  std::optional<double> epsilon{};
  /// In the cost's units. Left out, it is twice epsilon.
  std::optional<double> eta{};
};

/// OT_epsilon(source, target).
struct TransportProblem {
  Measure source{};
  Measure target{};
  Cost cost = Metric::sqeuclidean;
  std::optional<double> epsilon{};
};

/// Both throw InvalidInput or DeviceError. Separate solves may run on separate threads.
SOWER_API Solution estimate(const EstimateProblem& problem, const Options& options = {});
SOWER_API Solution transport(const TransportProblem& problem, const Options& options = {});

SOWER_API std::string_view version();

}  // namespace sower
