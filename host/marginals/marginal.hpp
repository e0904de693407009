#pragma once

// How psi becomes nu: the one step in which the problems differ. See docs/mathematics.md.

#include "host/problem/mixing.hpp"
#include "host/problem/problem.hpp"

#include <sower/summary.hpp>

namespace sower {

using kernels::Iterate;

/// Weights that are still exponents and a normaliser, both on the device.
struct Softmax {
  Vec exponents;
  Deferred<kernels::Normaliser> normaliser;

  /// softmax(log_base + slope * potential). `values`, unless it is null, gets the potential.
  static Softmax of(const Iterate& potential, const Vec& log_base, double slope, double epsilon,
                    double* values = nullptr);

  [[nodiscard]] kernels::SoftmaxView view() const {
    return {exponents.data(), normaliser.on_device()};
  }
  [[nodiscard]] Vec log_weights() const;
};

/// What a marginal makes of a psi.
struct Response {
  /// Its normaliser has <nu, psi>.
  Softmax nu;
  /// Empty where the answer w is nu itself.
  Softmax components{};

  [[nodiscard]] const Softmax& answer() const {
    return components.exponents.empty() ? nu : components;
  }
};

/// What a sweep from nu0 and w0 to nu and w has measured. m is its plan's second marginal.
struct SweepResiduals {
  /// KL(m | nu), KL(m | nu0) and KL(w0 | w)
  double residual = kInfinity;
  double start_residual = kInfinity;
  double answer_change = kInfinity;
  /// The start's largest value less its smallest.
  double start_range = 0;
  /// What the passes' errors can add to the root of each KL.
  double allowance = kInfinity;
  /// KL(nu | m) for a relaxed source, whose marginal's error it bounds. Otherwise 0.
  double reverse_residual = 0;

  /// The most that a KL can be which was computed as `kl`.
  [[nodiscard]] double at_most(double kl) const { return std::pow(std::sqrt(kl) + allowance, 2); }
};

/// The constraint or the penalty on the plan's second marginal. The defaults are the estimator's:
/// nu = w = softmax(log beta - psi / eta). No call here waits for the device, unless it says so.
class Marginal : public std::enable_shared_from_this<Marginal> {
 public:
  struct Prior {
    const Vec& weights;
    const Vec& log_weights;
  };

  Marginal() = default;
  Marginal(const Marginal&) = delete;
  Marginal& operator=(const Marginal&) = delete;
  virtual ~Marginal() = default;

  // The dual.

  /// `values`, unless it is null, gets psi itself.
  [[nodiscard]] virtual Response respond(const Problem& problem, const Iterate& psi, double epsilon,
                                         double* values) const;
  /// Of the answer w.
  [[nodiscard]] virtual Prior prior(const Problem& problem) const;
  /// H(a) less <mu, a> and <nu, psi>.
  [[nodiscard]] virtual double penalty(const Problem& problem, double epsilon,
                                       double prior_kl) const;
  /// While epsilon is scaled down to the problem's own.
  [[nodiscard]] virtual double eta_at(const Problem& problem, double epsilon) const;
  /// What a pass takes as the support's potential, in the plan of a result.
  [[nodiscard]] virtual Vec plan_potential(const Problem& problem, const Vec& log_nu,
                                           const Vec& psi) const;
  /// The paper's b, for which the plan is mu beta exp((a + b - C) / epsilon). It waits.
  [[nodiscard]] virtual Vec b_from_psi(const Problem& problem, const Vec& psi) const;
  /// Its inverse, where eta differs from epsilon. It waits.
  [[nodiscard]] virtual Vec psi_from_b(const Problem& problem, const Vec& b) const;
  /// The same, but empty where b says too little about psi to start from.
  [[nodiscard]] Vec warm_start(const Problem& problem, const Vec& b) const {
    return is_singular(problem) && !couples_columns() ? Vec() : psi_from_b(problem, b);
  }
  /// The minimum's derivative in each of the prior's weights, up to a constant. It waits.
  [[nodiscard]] virtual Vec prior_derivative(const Problem& problem, const Vec& psi) const;

  // The certificate.

  [[nodiscard]] virtual ErrorKind error_kind() const { return ErrorKind::kl_to_optimum; }
  /// Whether the error is the plan's, and not that of an answer which the prior damps.
  [[nodiscard]] bool judges_plan() const { return error_kind() == ErrorKind::marginal_kl; }
  /// The duality gap of a plan that the sweep itself gives, which may be infinite.
  [[nodiscard]] virtual double gap_bound(const Problem& problem, const SweepResiduals& sweep) const;
  /// Proven bounds on the error of a sweep's result, and of its start.
  [[nodiscard]] virtual double error_bound(const Problem& problem,
                                           const SweepResiduals& sweep) const;
  [[nodiscard]] virtual double start_error_bound(const Problem& problem,
                                                 const SweepResiduals& sweep) const;
  /// The error in a softmin, over epsilon, that takes up a small part of `tolerance`.
  [[nodiscard]] virtual double slack_for(const Problem& problem, double tolerance) const;

  // How the iterations behave.

  /// The eta that the slowest direction of psi feels. It is infinite if the prior does not pull on
  /// some direction at all.
  [[nodiscard]] virtual double stiffness(const Problem& problem) const {
    return std::min(problem.eta, problem.source_eta);
  }
  /// Whether nu is the same for every psi.
  [[nodiscard]] virtual bool is_fixed() const { return false; }
  /// Whether it holds the ratios between some columns fixed, as transport does between all.
  [[nodiscard]] virtual bool holds_ratios() const { return is_fixed(); }
  /// Whether a column's weight depends on other columns' potentials, beyond the normaliser. Slow
  /// modes can then hide below the residual, and the proof is of first order.
  [[nodiscard]] virtual bool couples_columns() const { return false; }
  /// If so, the potential that gives each column its weight in sgd. Both are over epsilon.
  [[nodiscard]] virtual Vec effective_potential(const Problem& problem, const Vec& psi) const;
  /// The part of a step that moves nu. Empty means all of it.
  [[nodiscard]] virtual Vec part_that_moves_nu(const Vec& /*step*/) const { return {}; }
  /// A function of a sweep's start that the plain step never lowers, from the dual's value at the
  /// start and at the result.
  [[nodiscard]] virtual double merit(const Problem& problem, double start_value,
                                     double objective) const;

  // The support's points.

  /// The M of nu = M w; null for the identity.
  [[nodiscard]] virtual const Mixing* mixing() const { return nullptr; }
  /// With each support point at a new place among `count`, which several may share.
  [[nodiscard]] virtual std::shared_ptr<const Marginal> moved(const Buffer<Id>& places,
                                                              Index count) const;

 protected:
  /// log sum exp(log_base + slope * potential). It waits.
  static double log_normaliser(const Vec& potential, const Vec& log_base, double slope);
  /// Whether eta is so near epsilon that b says next to nothing about nu.
  static bool is_singular(const Problem& problem);
  /// The slack serves every looser tolerance as it does this one.
  static constexpr double kLoosestTolerance = 1e-4;
};

/// The estimator's: eta KL(nu | beta).
std::shared_ptr<const Marginal> kl_marginal();
/// Transport's: nu = beta.
std::shared_ptr<const Marginal> fixed_marginal();
/// Unbalanced transport's: the estimator's, with the plan as the answer.
std::shared_ptr<const Marginal> relaxed_marginal();
/// Maximum likelihood's: any nu on the prior's points. b stands in the place of psi.
std::shared_ptr<const Marginal> free_marginal();
/// A barycenter's or a mixture's: nu = M w, with eta KL(w | prior).
std::shared_ptr<const Marginal> mixed_marginal(std::shared_ptr<const Mixing> mixing);

}  // namespace sower
