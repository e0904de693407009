// w = softmax(log prior - M^T psi / eta), and nu = M w.

#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"

#include <algorithm>

namespace sower {
namespace {

class MixedMarginal final : public Marginal {
 public:
  explicit MixedMarginal(std::shared_ptr<const Mixing> mixing) : mixing_(std::move(mixing)) {}

  [[nodiscard]] Response respond(const Problem& problem, const Iterate& psi, double epsilon,
                                 double* values) const override {
    Backend& backend = problem.backend();
    Vec own(backend, values == nullptr && psi.history.count > 1 ? problem.support.count : 0);
    if (!own.empty()) values = own.data();
    if (values != nullptr)
      backend.for_each(problem.support.count, kernels::StoreIterate{psi, values});
    const double* stored = values != nullptr ? values : psi.history.images[0];

    const Vec collected = mixing_->collect(stored);
    Softmax answer = Softmax::of(Iterate::of(collected.data()), mixing_->log_prior(),
                                 -1 / eta_at(problem, epsilon), epsilon);
    return {Softmax::of(Iterate::of(stored), mixing_->log_spread(answer.exponents), 0, epsilon),
            std::move(answer)};
  }

  [[nodiscard]] Prior prior(const Problem& /*problem*/) const override {
    return {mixing_->prior(), mixing_->log_prior()};
  }

  /// The layered problem's objective exceeds the barycenter's by epsilon times theta's entropy.
  [[nodiscard]] double penalty(const Problem& problem, double epsilon,
                               double prior_kl) const override {
    double entropy = 0;
    for (const double share : problem.theta) entropy -= share * std::log(share);
    return eta_at(problem, epsilon) * prior_kl -
           problem.epsilon * problem.support_ranks.mean(entropy);
  }

  /// A fixed eta would lie far below the first epsilons, where sweeps are slow.
  [[nodiscard]] double eta_at(const Problem& problem, double epsilon) const override {
    return problem.eta * (epsilon / problem.epsilon);
  }

  [[nodiscard]] Vec b_from_psi(const Problem& problem, const Vec& psi) const override {
    const double epsilon = problem.epsilon;
    if (mixing_->is_disjoint())
      return combine({{1, psi}, {epsilon, mixing_->lift(log_density(problem, psi))}});
    const Vec log_nu = respond(problem, Iterate::of(psi.data()), epsilon, nullptr).nu.log_weights();
    return combine({{1, psi}, {epsilon, log_nu}, {-epsilon, problem.support.log_weights}});
  }

  /// Only each component's mean of psi can be lost, and the first pass does not depend on it.
  [[nodiscard]] Vec psi_from_b(const Problem& problem, const Vec& b) const override {
    const double gain = problem.epsilon / problem.eta;
    return combine({{1, b}, {is_singular(problem) ? 0 : gain / (1 - gain), component_means(b)}});
  }

  [[nodiscard]] Vec prior_derivative(const Problem& problem, const Vec& psi) const override {
    return combine({{-problem.eta, exponential(log_density(problem, psi))}});
  }

  [[nodiscard]] double gap_bound(const Problem& /*problem*/,
                                 const SweepResiduals& /*sweep*/) const override {
    return kInfinity;
  }

  /// The first-order bound of docs/mathematics.md. Where the cost's range is not known, it is a
  /// guess.
  [[nodiscard]] double error_bound(const Problem& problem,
                                   const SweepResiduals& sweep) const override {
    const double known = largest_cost(problem);
    const double cost_range = std::isfinite(known) ? known : sweep.start_range + problem.eta;
    const double mismatch = std::sqrt(2 * sweep.at_most(sweep.start_residual));  // Pinsker
    return sweep.at_most(sweep.answer_change) +
           mismatch * (sweep.start_range + cost_range) / (2 * problem.eta);
  }

  [[nodiscard]] double start_error_bound(const Problem& /*problem*/,
                                         const SweepResiduals& /*sweep*/) const override {
    return kInfinity;
  }

  /// The bound is of first order in a softmin's error, times a range of up to a thousand eta.
  [[nodiscard]] double slack_for(const Problem& /*problem*/, double tolerance) const override {
    constexpr double kShare = 1e-5;
    return kShare * std::min(tolerance, kLoosestTolerance);
  }

  [[nodiscard]] double stiffness(const Problem& /*problem*/) const override { return kInfinity; }
  [[nodiscard]] bool holds_ratios() const override { return !mixing_->is_layered(); }
  [[nodiscard]] bool couples_columns() const override { return true; }

  [[nodiscard]] Vec effective_potential(const Problem& problem, const Vec& psi) const override {
    const double tilt = problem.epsilon / problem.eta;
    const Vec log_tilted = mixing_->log_spread(
        combine({{1, mixing_->log_prior()}, {-tilt, mixing_->collect(psi.data())}}));
    Vec potential = combine({{-1 / tilt, log_tilted}, {1 / tilt, problem.support.log_weights}});
    replace_non_finite(potential, 0);
    return potential;
  }

  [[nodiscard]] Vec part_that_moves_nu(const Vec& step) const override {
    return mixing_->is_disjoint() ? component_means(step) : Vec();
  }

  [[nodiscard]] double merit(const Problem& problem, double start_value,
                             double objective) const override {
    return problem.eta >= problem.epsilon ? start_value : objective;
  }

  [[nodiscard]] const Mixing* mixing() const override { return mixing_.get(); }

  [[nodiscard]] std::shared_ptr<const Marginal> moved(const Buffer<Id>& places,
                                                      Index count) const override {
    return mixed_marginal(mixing_->moved(places.to_host(), count));
  }

 private:
  [[nodiscard]] Vec component_means(const Vec& values) const {
    return mixing_->lift(mixing_->collect(values.data()));
  }

  /// log(w / prior), which is finite where the prior is 0 too.
  [[nodiscard]] Vec log_density(const Problem& problem, const Vec& psi) const {
    const double slope = -1 / problem.eta;
    const Vec collected = mixing_->collect(psi.data());
    return combine({{slope, collected}}, -log_normaliser(collected, mixing_->log_prior(), slope));
  }

  std::shared_ptr<const Mixing> mixing_;
};

}  // namespace

std::shared_ptr<const Marginal> mixed_marginal(std::shared_ptr<const Mixing> mixing) {
  return std::make_shared<MixedMarginal>(std::move(mixing));
}

}  // namespace sower
