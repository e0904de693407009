#pragma once

#include <sower/arrays.hpp>
#include <sower/export.hpp>
#include <sower/noise.hpp>
#include <sower/options.hpp>
#include <sower/plan.hpp>
#include <sower/summary.hpp>

#include <memory>
#include <optional>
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
  [[nodiscard]] const std::shared_ptr<detail::SolutionState>& shared_state() const {
    return state_;
  }

 private:
  std::shared_ptr<detail::SolutionState> state_;
};

/// Of each observation's true position, one row an observation.
struct Posterior {
  Matrix means{};
  Matrix deviations{};
};

namespace detail {
struct PredictionState;
}

/// What a deconvolution says of some observations, with its result as their prior. Each matrix has
/// a row for each observation and a column for each coordinate, takes a pass over the pairs, and
/// needs the support's points.
class SOWER_API Prediction {
 public:
  explicit Prediction(std::shared_ptr<const detail::PredictionState> state);

  /// With the densities' constants. Only an exact observation that is no atom has -infinity.
  [[nodiscard]] const std::vector<double>& log_likelihoods() const;
  [[nodiscard]] Matrix means() const;
  [[nodiscard]] Matrix deviations() const;
  /// The least value with that much of the posterior at or below it, for 0 < level < 1.
  [[nodiscard]] Matrix quantiles(double level) const;
  /// The posterior probability of a true value strictly above the threshold, or strictly below.
  [[nodiscard]] Matrix above(double threshold) const;
  [[nodiscard]] Matrix below(double threshold) const;

 private:
  std::shared_ptr<const detail::PredictionState> state_;
};

/// One eta that cross-validation tried.
struct HeldOutScore {
  double eta = 0;
  /// Of all the observations, each under the fit that did not see it. An outlier counts as
  /// no worse than a limit that is the same for every eta.
  double log_likelihood = 0;
  /// Of its difference from the best one's.
  double standard_error = 0;
};

/// One coordinate of the observations beside what the fit expects of them, as shares in bins.
/// Counts are over their exposures or trials, so that the support is on the same axis.
struct MarginalFit {
  std::vector<double> edges{};
  std::vector<double> observed{};
  std::vector<double> fitted{};
};

class SOWER_API Deconvolution : public Solution {
 public:
  using Solution::Solution;

  /// Of all the observations, each counted as often as its weight, with the densities' constants.
  [[nodiscard]] double log_likelihood() const;
  [[nodiscard]] Posterior posterior() const;
  /// For the observations that it was fitted to.
  [[nodiscard]] Prediction predict() const;
  /// For new ones, which a matrix of likelihoods needs no points for. The noise may be left out if
  /// all the fit's observations had the same.
  [[nodiscard]] Prediction predict(const Matrix& points,
                                   const std::optional<Noise>& noise = {}) const;
  /// Ascending in eta; empty without cross-validation.
  [[nodiscard]] const std::vector<HeldOutScore>& cv_curve() const;
  /// For a plot. A matrix of likelihoods has none.
  [[nodiscard]] MarginalFit marginal(int coordinate = 0) const;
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
