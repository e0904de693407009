#pragma once

#include <sower/arrays.hpp>
#include <sower/export.hpp>
#include <sower/options.hpp>
#include <sower/plan.hpp>
#include <sower/summary.hpp>

#include <memory>
#include <string>
#include <vector>

namespace sower {

/// objective = transport_cost + epsilon * plan_kl + eta * prior_kl. For unbalanced transport,
/// relax_support takes eta's place, and the rest is the source's penalty.
struct ObjectiveParts {
  double transport_cost = 0;
  double plan_kl = 0;
  double prior_kl = 0;
};

/// The minimum's derivatives in the numbers as they were given, with epsilon and eta held fixed.
/// Weights that were left out count as ones, or as a total of 1 in unbalanced transport. A
/// barycenter's inputs follow one another.
struct Gradients {
  std::vector<double> source_weights{};
  /// For transport, the target's weights; for a mixture, the class prior.
  std::vector<double> prior_weights{};
  /// Both are empty unless the cost is a Metric.
  Matrix source_points{};
  Matrix support_points{};
};

/// Copies share their state, and may be used from several threads. It owns all that it needs of
/// the caller's arrays. The calls from plan() down evaluate costs, so whatever a custom cost points
/// at must still be there, unchanged, when they are made.
class SOWER_API Solution {
 public:
  explicit Solution(std::shared_ptr<detail::SolutionState> state);

  [[nodiscard]] const Summary& summary() const;
  /// nu, in the support's order. For transport, the plan's second marginal, which is the
  /// normalised target unless it is unbalanced; for a mixture, the proportions.
  [[nodiscard]] const std::vector<double>& weights() const;
  /// The same values in the memory of the GPU that solved, or null after a solve on the CPU.
  [[nodiscard]] const double* device_weights() const;
  /// The support's points: those given, or those that the solver chose or moved.
  [[nodiscard]] const Matrix& support() const;
  [[nodiscard]] Potentials potentials() const;

  /// A barycenter has one for each input.
  [[nodiscard]] Plan plan(std::int64_t input = 0) const;
  /// One more pass over the pairs; over a sample of rows when the solve is not certified.
  [[nodiscard]] ObjectiveParts objective_parts() const;
  [[nodiscard]] Gradients gradients() const;

 protected:
  [[nodiscard]] detail::SolutionState& state() const { return *state_; }

 private:
  std::shared_ptr<detail::SolutionState> state_;
};

/// Of each observation's true position, one row an observation.
struct Posterior {
  Matrix means{};
  Matrix deviations{};
};

class SOWER_API Deconvolution : public Solution {
 public:
  using Solution::Solution;

  /// Of all the observations, each counted as often as its weight.
  [[nodiscard]] double log_likelihood() const;
  [[nodiscard]] Posterior posterior() const;
};

class SOWER_API Mixture : public Solution {
 public:
  using Solution::Solution;

  /// The labels in ascending order, which is that of weights(). A matrix's columns are 0, 1, ...
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// For each source point, the position in classes() of the one that takes most of its mass.
  [[nodiscard]] std::vector<std::int64_t> assignments() const;
  /// For each source point, the share of its mass that each class takes.
  [[nodiscard]] Matrix memberships() const;
};

/// value = OT(source, target) - OT(source, source) / 2 - OT(target, target) / 2. If it is
/// unbalanced, it also has epsilon / 2 times the squared difference of the two totals.
struct Divergence {
  double value;
  Solution across;
  Solution within_source;
  Solution within_target;

  /// How far `value` may be from the truth; proven if all three solves are certified.
  [[nodiscard]] double objective_error() const {
    return across.summary().objective_error +
           (within_source.summary().objective_error + within_target.summary().objective_error) / 2;
  }

  /// Unless the caller set a tolerance, objective_error() is also within 1% of the value.
  [[nodiscard]] bool converged() const {
    return across.summary().converged() && within_source.summary().converged() &&
           within_target.summary().converged();
  }
};

}  // namespace sower
