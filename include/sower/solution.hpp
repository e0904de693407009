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
  /// `<C, P>`: the cost of each pair, weighted by the plan.
  double transport_cost = 0;
  /// KL(P | mu x nu). In unbalanced transport it is to the product of the given weights.
  double plan_kl = 0;
  /// KL(nu | prior). For a mixture it is of the proportions, to the class prior.
  double prior_kl = 0;
};

/// The minimum's derivatives in the numbers as they were given, with epsilon and eta held fixed.
/// Weights that were left out count as ones, or as a total of 1 in unbalanced transport. A
/// barycenter's inputs follow one another.
struct Gradients {
  /// The derivative in each source point's weight.
  std::vector<double> source_weights{};
  /// The derivative in each of the prior's weights. For transport, the target's weights; for a
  /// mixture, the class prior.
  std::vector<double> prior_weights{};
  /// A row for each source point, with the derivatives in its coordinates. Empty unless the cost is
  /// a Metric.
  Matrix source_points{};
  /// A row for each support point, with the derivatives in its coordinates. Empty unless the cost
  /// is a Metric.
  Matrix support_points{};
};

/// A solved problem. Copies share their state, and may be used from several threads. It owns all
/// that it needs of the caller's arrays. The calls from plan() down evaluate costs, so whatever a
/// custom cost points at must still be there, unchanged, when they are made.
class SOWER_API Solution {
 public:
  /// For the library. Callers get theirs from a solver.
  explicit Solution(std::shared_ptr<detail::SolutionState> state);

  /// How the solve ended, its error, and the settings that it used.
  [[nodiscard]] const Summary& summary() const;
  /// nu, in the support's order. For transport, the plan's second marginal, which is the
  /// normalised target unless it is unbalanced; for a mixture, the proportions.
  [[nodiscard]] const std::vector<double>& weights() const;
  /// weights() in the memory of the GPU that solved, or null after a solve on the CPU.
  [[nodiscard]] const double* device_weights() const;
  /// The support's points: those given, or those that the solver chose or moved.
  [[nodiscard]] const Matrix& support() const;
  /// A copy of the dual variables, which Options::warm_start takes.
  [[nodiscard]] Potentials potentials() const;

  /// The transport plan, evaluated on demand. A barycenter has one for each input, counting from 0.
  [[nodiscard]] Plan plan(std::int64_t input = 0) const;
  /// The objective's three terms. It takes one more pass over the pairs; over a sample of rows when
  /// the solve is not certified.
  [[nodiscard]] ObjectiveParts objective_parts() const;
  /// The objective's derivatives in the weights and the points. Their relative error is about the
  /// root of the solve's.
  [[nodiscard]] Gradients gradients() const;

 protected:
  /// The library's own data, for the derived results.
  [[nodiscard]] detail::SolutionState& state() const { return *state_; }
  /// The owner of state(), for what must outlive this object.
  [[nodiscard]] const std::shared_ptr<detail::SolutionState>& shared_state() const {
    return state_;
  }

 private:
  std::shared_ptr<detail::SolutionState> state_;
};

/// The first two moments of each observation's true position, one row an observation.
struct Posterior {
  /// The expected true position, with a column for each coordinate.
  Matrix means{};
  /// The standard deviation about it, in each coordinate.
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
  /// For the library. Callers get theirs from Deconvolution::predict().
  explicit Prediction(std::shared_ptr<const detail::PredictionState> state);

  /// Each observation's log-density under the fit, with the densities' constants. Only an exact
  /// observation that is no atom has -infinity.
  [[nodiscard]] const std::vector<double>& log_likelihoods() const;
  /// Each observation's expected true value.
  [[nodiscard]] Matrix means() const;
  /// The standard deviation of each true value's posterior.
  [[nodiscard]] Matrix deviations() const;
  /// The least value with that much of the posterior at or below it, for 0 < level < 1.
  [[nodiscard]] Matrix quantiles(double level) const;
  /// The posterior probability of a true value strictly above the threshold.
  [[nodiscard]] Matrix above(double threshold) const;
  /// The posterior probability of a true value strictly below the threshold.
  [[nodiscard]] Matrix below(double threshold) const;

 private:
  std::shared_ptr<const detail::PredictionState> state_;
};

/// One eta that cross-validation tried.
struct HeldOutScore {
  /// The prior's pull in these fits.
  double eta = 0;
  /// The score of all the observations, each under the fit that did not see it. An outlier counts
  /// as no worse than a limit that is the same for every eta.
  double log_likelihood = 0;
  /// The standard error of the score's difference from the best one's.
  double standard_error = 0;
};

/// One coordinate of the observations beside what the fit expects of them, as shares in bins.
/// Counts are over their exposures or trials, so that the support is on the same axis.
struct MarginalFit {
  /// The bins' bounds, ascending: one more than there are bins.
  std::vector<double> edges{};
  /// The share of the observations in each bin.
  std::vector<double> observed{};
  /// The share that the recovered law, seen through the noise, puts in each bin.
  std::vector<double> fitted{};
};

/// What deconvolve() returns: the law of the true values, as weights() on support().
class SOWER_API Deconvolution : public Solution {
 public:
  using Solution::Solution;

  /// Of all the observations, each counted as often as its weight, with the densities' constants.
  [[nodiscard]] double log_likelihood() const;
  /// The mean and the standard deviation of each observation's true position.
  [[nodiscard]] Posterior posterior() const;
  /// Posteriors and likelihoods for the observations that it was fitted to.
  [[nodiscard]] Prediction predict() const;
  /// Posteriors and likelihoods for new observations, which a matrix of likelihoods needs no points
  /// for. The noise may be left out if all the fit's observations had the same.
  [[nodiscard]] Prediction predict(const Matrix& points,
                                   const std::optional<Noise>& noise = {}) const;
  /// The scores that cross-validation chose eta by, ascending in eta; empty without it.
  [[nodiscard]] const std::vector<HeldOutScore>& cv_curve() const;
  /// The observed and the fitted histogram of one coordinate, for a plot. A matrix of likelihoods
  /// has none.
  [[nodiscard]] MarginalFit marginal(int coordinate = 0) const;
};

/// What mixture() returns. Its weights() are the proportions of classes().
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
  /// The Sinkhorn divergence, which is 0 between equal measures.
  double value;
  /// The transport from the source to the target.
  Solution across;
  /// The transport from the source to itself.
  Solution within_source;
  /// The transport from the target to itself.
  Solution within_target;

  /// How far `value` may be from the truth; proven if all three solves are certified.
  [[nodiscard]] double objective_error() const {
    return across.summary().objective_error +
           (within_source.summary().objective_error + within_target.summary().objective_error) / 2;
  }

  /// Whether all three solves converged. Unless the caller set a tolerance, objective_error() is
  /// also within 1% of the value.
  [[nodiscard]] bool converged() const {
    return across.summary().converged() && within_source.summary().converged() &&
           within_target.summary().converged();
  }
};

}  // namespace sower
