#pragma once

#include <sower/arrays.hpp>
#include <sower/cost.hpp>
#include <sower/export.hpp>
#include <sower/noise.hpp>
#include <sower/options.hpp>
#include <sower/solution.hpp>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace sower {

/// Minimise OT_epsilon(source, nu) + eta KL(nu | prior) over weights nu on the prior's points.
struct EstimateProblem {
  /// The data, mu.
  Measure source{};
  /// The support that nu lives on, with the weights beta that it is pulled towards.
  Measure prior{};
  /// Between a source point and a support point.
  Cost cost = Metric::sqeuclidean;
  /// The plan's blur, in the cost's units. Left out, it follows the spread of the cost.
  std::optional<double> epsilon{};
  /// The prior's pull, in the cost's units. Left out, it is twice epsilon. 0 is maximum likelihood.
  std::optional<double> eta{};
  /// Moves the prior's points too, to a local minimum. The cost must be a Metric.
  bool free_support = false;
};

/// OT_epsilon(source, target). If a side is relaxed, the weights a and b keep their scale, or total
/// 1 if they are left out, and it minimises over plans P of any mass
///
///     <C, P> + epsilon KL(P | a x b) + relax_source KL(P 1 | a) + relax_support KL(P^T 1 | b)
struct TransportProblem {
  /// Where the mass comes from: the plan's rows.
  Measure source{};
  /// Where the mass goes: the plan's columns. Results call its points the support.
  Measure target{};
  /// Between a source point and a target point.
  Cost cost = Metric::sqeuclidean;
  /// The plan's blur, in the cost's units. Left out, it follows the spread of the cost.
  std::optional<double> epsilon{};
  /// The KL penalty on the plan's first marginal: 0 or more, in the cost's units. Left out, or
  /// infinite, the side is fixed.
  std::optional<double> relax_source{};
  /// The KL penalty on the plan's second marginal, with the rules of `relax_source`.
  std::optional<double> relax_support{};
};

/// Minimise sum_k theta_k OT_epsilon(sources[k], nu) + eta KL(nu | prior).
struct BarycenterProblem {
  /// The measures to average. They may differ in size.
  std::vector<Measure> sources{};
  /// The sources' shares: one for each source, on any scale. Left out, they are equal.
  std::vector<double> theta{};
  /// The barycenter's support, with the weights that it is pulled towards. Left out, a support is
  /// chosen: see Solution::support().
  Measure prior{};
  /// A Metric, or a functor of points.
  Cost cost = Metric::sqeuclidean;
  /// The plans' blur, in the cost's units. Left out, it follows each source's spread about its own
  /// centre.
  std::optional<double> epsilon{};
  /// The prior's pull, in the cost's units. Left out, it is twice epsilon, unless `debiased` sets
  /// it.
  std::optional<double> eta{};
  /// Sets eta to epsilon / 2, which cancels the blur to first order under a uniform prior.
  bool debiased = false;
  /// Moves the support's points too, to a local minimum. The cost must be a Metric.
  bool free_support = false;
};

/// Chooses eta by the likelihood of held-out observations. The method's seed deals them into folds.
struct CrossValidation {
  /// How many parts the observations are dealt into. Each is held out in turn.
  int folds = 5;
};

/// The law nu of values that were observed with noise.
struct DeconvolveProblem {
  /// The observations. A weight counts its observation that many times.
  Measure source{};
  /// Short for Gaussian{sigma}. Beside `noise`, it must be left at 0.
  std::variant<double, Matrix> sigma = 0.0;
  /// The values that nu may weight, with the weights that a positive eta pulls it towards. Left
  /// out, maximum likelihood finds its atoms anywhere, and a positive eta takes a grid: see
  /// Solution::support().
  Measure prior{};
  /// The prior's pull. 0 is maximum likelihood, and more smooths. With one positive sigma, epsilon
  /// is 2 sigma^2 and eta is in the same units; with any other noise, epsilon is 1.
  double eta = 0;
  /// How the observations came from their true values. Left out, `sigma` says.
  std::optional<Noise> noise{};
  /// Chooses eta from the data. The field `eta` must then be left at 0.
  std::optional<CrossValidation> cross_validation{};
};

/// A label for each support point; or a matrix with a row for each, whose columns are the
/// components' weights.
using Components = std::variant<std::vector<std::int64_t>, std::vector<std::string>, Matrix>;

/// Minimise OT_epsilon(source, sum_l w_l component_l) + eta KL(w | class_prior) over w.
struct MixtureProblem {
  /// The data whose proportions are sought.
  Measure source{};
  /// The points that the components live on. Under labels, its weights shape each class.
  Measure support{};
  /// Each support point's class, or each component's weights on the support.
  Components components{};
  /// Between a source point and a support point.
  Cost cost = Metric::sqeuclidean;
  /// The plan's blur, in the cost's units. Left out, it follows the spread of the cost.
  std::optional<double> epsilon{};
  /// The pull of `class_prior`, in the cost's units. Left out, it is twice epsilon.
  std::optional<double> eta{};
  /// The proportions that eta pulls w towards, in the order of Mixture::classes(). Left out, they
  /// are equal.
  Weights class_prior{};
};

/// A source without end, known only by a sampler.
struct Draws {
  /// Returns about `count` fresh, independent points, one a row.
  std::function<Matrix(std::int64_t count)> draw{};
};

/// A source in pieces, whose weights share one scale.
struct Chunks {
  /// How many pieces there are.
  std::int64_t count = 0;
  /// Returns the piece with that index, from 0. It is called in any order, and again in each pass.
  std::function<Measure(std::int64_t index)> read{};
};

/// An EstimateProblem whose source is never held whole; or, without eta, transport from it.
struct StreamProblem {
  /// A sampler, for an estimated error; or pieces that can be read again, for a proven one.
  std::variant<Draws, Chunks> source{};
  /// The support and its prior weights; for transport, the target.
  Measure prior{};
  /// Between a source point and a support point.
  Metric cost = Metric::sqeuclidean;
  /// The plan's blur, in the cost's units. Left out, it follows the spread of the cost in the first
  /// piece.
  std::optional<double> epsilon{};
  /// The prior's pull, in the cost's units. Left out, estimate_stream() takes twice epsilon. Leave
  /// it out for transport_stream().
  std::optional<double> eta{};
};

// Each throws InvalidInput or DeviceError. Separate solves may run on separate threads.

/// Finds the weights nu on the prior's points: the regularized Wasserstein estimator.
SOWER_API Solution estimate(const EstimateProblem& problem, const Options& options = {});
/// Finds the entropic transport plan between two given measures, and its objective.
SOWER_API Solution transport(const TransportProblem& problem, const Options& options = {});
/// Finds the weighted mean of several measures under OT_epsilon, with a plan for each.
SOWER_API Solution barycenter(const BarycenterProblem& problem, const Options& options = {});
/// Finds the law of the true values behind noisy observations.
SOWER_API Deconvolution deconvolve(const DeconvolveProblem& problem, const Options& options = {});
/// Finds the proportions of given components whose mixture is nearest the source.
SOWER_API Mixture mixture(const MixtureProblem& problem, const Options& options = {});
/// estimate() for many problems, of any sizes, each with its own status. An InvalidInput has the
/// bad one's index as Field::item. The options hold for each, but the time limit is the whole
/// batch's, and progress is heartbeats whose `iterations` count the problems finished. A small
/// problem's result is in host memory, whichever device solved it. There is no warm start,
/// checkpoint or communicator.
SOWER_API std::vector<Solution> estimate_batch(const std::vector<EstimateProblem>& problems,
                                               const Options& options = {});
/// transport() for many problems, with the rules of estimate_batch().
SOWER_API std::vector<Solution> transport_batch(const std::vector<TransportProblem>& problems,
                                                const Options& options = {});
/// estimate() for a source that is never held whole. Of the calls that use the plan, its result has
/// only the map and the partners of new points.
SOWER_API Solution estimate_stream(const StreamProblem& problem, const Options& options = {});
/// Semi-discrete transport: transport() from such a source, with the limits of estimate_stream().
/// Plan::partners() then pairs new draws with the support.
SOWER_API Solution transport_stream(const StreamProblem& problem, const Options& options = {});
/// transport(), less half of each measure's transport to itself: 0 for equal measures. The cost
/// must be a Metric, or a functor of points.
SOWER_API Divergence sinkhorn_divergence(const TransportProblem& problem,
                                         const Options& options = {});
/// sinkhorn_divergence() for a training loop. Each term starts from the earlier one's potentials,
/// and a measure's own term is kept if nothing in it has changed.
SOWER_API Divergence sinkhorn_divergence_from(const Divergence& earlier,
                                              const TransportProblem& problem,
                                              const Options& options = {});

/// The release of the linked library, as "major.minor.patch".
SOWER_API std::string_view version();

}  // namespace sower
