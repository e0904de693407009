#pragma once

#include <sower/arrays.hpp>
#include <sower/export.hpp>
#include <sower/options.hpp>
#include <sower/summary.hpp>

#include <memory>
#include <vector>

namespace sower {

namespace detail {
struct SolutionState;
}

/// objective = transport_cost + epsilon * plan_kl + eta * prior_kl
struct ObjectiveParts {
  double transport_cost = 0;
  double plan_kl = 0;
  double prior_kl = 0;
};

/// The transport plan, which is never stored: each call is a pass over the pairs.
class SOWER_API Plan {
 public:
  /// For each source point, the mean of the support points that it is sent to.
  [[nodiscard]] Matrix barycentric_map() const;

 private:
  friend class Solution;
  explicit Plan(std::shared_ptr<detail::SolutionState> state);

  std::shared_ptr<detail::SolutionState> state_;
};

/// Copies share their state, and may be used from several threads. plan() and objective_parts()
/// evaluate costs, so a borrowed cost matrix must still be there when they are called.
class SOWER_API Solution {
 public:
  explicit Solution(std::shared_ptr<detail::SolutionState> state);

  [[nodiscard]] const Summary& summary() const;
  /// nu, in the support's order. For transport, the normalised target.
  [[nodiscard]] const std::vector<double>& weights() const;
  /// The same values in the memory of the GPU that solved, or null after a solve on the CPU.
  [[nodiscard]] const double* device_weights() const;
  [[nodiscard]] Potentials potentials() const;
  [[nodiscard]] Plan plan() const;
  /// One more pass over the pairs; over a sample of rows when the solve is not certified.
  [[nodiscard]] ObjectiveParts objective_parts() const;

 private:
  std::shared_ptr<detail::SolutionState> state_;
};

}  // namespace sower
