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
  Measure source{};
  Measure prior{};
  Cost cost = Metric::sqeuclidean;
  /// In the cost's units. Left out, it follows the spread of the cost.
  std::optional<double> epsilon{};
  /// In the cost's units. Left out, it is twice epsilon. 0 is maximum likelihood.
  std::optional<double> eta{};
  /// Moves the prior's points too, to a local minimum. The cost must be a Metric.
  bool free_support = false;
};

/// OT_epsilon(source, target). If a side is relaxed, the weights a and b keep their scale, or total
/// 1 if they are left out, and it minimises over plans P of any mass
///
///     <C, P> + epsilon KL(P | a x b) + relax_source KL(P 1 | a) + relax_support KL(P^T 1 | b)
struct TransportProblem {
  Measure source{};
  Measure target{};
  Cost cost = Metric::sqeuclidean;
  std::optional<double> epsilon{};
  /// In the cost's units, and 0 or more. Left out, or infinite, the side is fixed.
  std::optional<double> relax_source{};
  std::optional<double> relax_support{};
};

/// Minimise sum_k theta_k OT_epsilon(sources[k], nu) + eta KL(nu | prior).
struct BarycenterProblem {
  std::vector<Measure> sources{};
  /// One for each source, on any scale. Left out, they are equal.
  std::vector<double> theta{};
  /// Left out, a support is chosen: see Solution::support().
  Measure prior{};
  /// A Metric, or a functor of points.
  Cost cost = Metric::sqeuclidean;
  std::optional<double> epsilon{};
  std::optional<double> eta{};
  /// Sets eta to epsilon / 2, which cancels the blur to first order under a uniform prior.
  bool debiased = false;
  bool free_support = false;
};

/// Chooses eta by the likelihood of held-out observations. The method's seed deals them into folds.
struct CrossValidation {
  int folds = 5;
};

/// The law nu of values that were observed with noise.
struct DeconvolveProblem {
  /// A weight counts its observation that many times.
  Measure source{};
  /// Short for Gaussian{sigma}. Beside `noise`, it must be left at 0.
  std::variant<double, Matrix> sigma = 0.0;
  /// Left out, maximum likelihood finds its atoms anywhere, and a positive eta takes a grid: see
  /// Solution::support().
  Measure prior{};
  /// 0 is maximum likelihood, and more smooths. With one positive sigma, epsilon is 2 sigma^2 and
  /// eta is in the same units; with any other noise, epsilon is 1.
  double eta = 0;
  std::optional<Noise> noise{};
  /// In the place of eta, which must be left at 0.
  std::optional<CrossValidation> cross_validation{};
};

/// A label for each support point; or a matrix with a row for each, whose columns are the
/// components' weights.
using Components = std::variant<std::vector<std::int64_t>, std::vector<std::string>, Matrix>;

/// Minimise OT_epsilon(source, sum_l w_l component_l) + eta KL(w | class_prior) over w.
struct MixtureProblem {
  Measure source{};
  /// Under labels, its weights shape each class.
  Measure support{};
  Components components{};
  Cost cost = Metric::sqeuclidean;
  std::optional<double> epsilon{};
  std::optional<double> eta{};
  /// In the order of Mixture::classes().
  Weights class_prior{};
};

/// A source without end. `draw(count)` returns about that many independent points.
struct Draws {
  std::function<Matrix(std::int64_t count)> draw{};
};

/// A source in pieces, whose weights share one scale. `read(index)` is called in any order, and
/// again in each pass.
struct Chunks {
  std::int64_t count = 0;
  std::function<Measure(std::int64_t index)> read{};
};

/// An EstimateProblem whose source is never held whole; or, without eta, transport from it.
struct StreamProblem {
  std::variant<Draws, Chunks> source{};
  Measure prior{};
  Metric cost = Metric::sqeuclidean;
  std::optional<double> epsilon{};
  std::optional<double> eta{};
};

// Each throws InvalidInput or DeviceError. Separate solves may run on separate threads.
SOWER_API Solution estimate(const EstimateProblem& problem, const Options& options = {});
SOWER_API Solution transport(const TransportProblem& problem, const Options& options = {});
SOWER_API Solution barycenter(const BarycenterProblem& problem, const Options& options = {});
SOWER_API Deconvolution deconvolve(const DeconvolveProblem& problem, const Options& options = {});
SOWER_API Mixture mixture(const MixtureProblem& problem, const Options& options = {});
/// Many problems, of any sizes, each with its own status. An InvalidInput has the bad one's index
/// as Field::item. The options hold for each, but the time limit is the whole batch's, and progress
/// is heartbeats whose `iterations` count the problems finished. A small problem's result is in
/// host memory, whichever device solved it. There is no warm start, checkpoint or communicator.
SOWER_API std::vector<Solution> estimate_batch(const std::vector<EstimateProblem>& problems,
                                               const Options& options = {});
SOWER_API std::vector<Solution> transport_batch(const std::vector<TransportProblem>& problems,
                                                const Options& options = {});
/// Of the calls that use the plan, their results have only the map and the partners of new points.
SOWER_API Solution estimate_stream(const StreamProblem& problem, const Options& options = {});
SOWER_API Solution transport_stream(const StreamProblem& problem, const Options& options = {});
/// The cost must be a Metric, or a functor of points.
SOWER_API Divergence sinkhorn_divergence(const TransportProblem& problem,
                                         const Options& options = {});
/// The same for a training loop. Each term starts from the earlier one's potentials, and a
/// measure's own term is kept if nothing in it has changed.
SOWER_API Divergence sinkhorn_divergence_from(const Divergence& earlier,
                                              const TransportProblem& problem,
                                              const Options& options = {});

SOWER_API std::string_view version();

}  // namespace sower
