// The minimum's derivatives, by the envelope theorem: those of the dual at its maximum.

#include "host/api/solution_state.hpp"
#include "host/api/unbalanced.hpp"
#include "host/marginals/dual.hpp"
#include "host/plans/checked_coupling.hpp"

#include <sower/solution.hpp>

#include <algorithm>

namespace sower {
namespace {

using detail::SolutionState;

std::vector<double> finite(Vec values) {
  replace_non_finite(values, 0);
  return values.to_host();
}

double theta_of(const Problem& problem, Index k) {
  return problem.theta.empty() ? 1 : problem.theta[k];
}

/// Weights are normalised, so only a potential's distance from its mean counts.
Vec centred_over_total(const Vec& weights, const Vec& potential, double factor, double log_total) {
  const double scale = factor * std::exp(-log_total);
  return combine({{scale, potential}}, -scale * weighted_sum(weights, potential) / sum(weights));
}

std::vector<double> in_source_weights(const SolutionState& state) {
  const Problem& problem = state.intake->problem;
  const Cloud& source = problem.source;
  std::vector<Vec> parts;
  parts.reserve(source.group_count());
  for (Index k = 0; k < source.group_count(); ++k) {
    parts.push_back(centred_over_total(values_in_group(source, source.weights, k),
                                       values_in_group(source, state.fit.point.a, k),
                                       theta_of(problem, k), state.intake->log_source_totals[k]));
  }
  return finite(state.intake->source_placement.to_caller(concatenate(std::move(parts))));
}

std::vector<double> in_prior_weights(const SolutionState& state) {
  const Problem& problem = state.intake->problem;
  const Marginal& marginal = *problem.marginal;
  Vec gradient = centred_over_total(marginal.prior(problem).weights,
                                    marginal.prior_derivative(problem, state.fit.point.psi), 1,
                                    state.intake->log_prior_total);
  return finite(marginal.mixing() != nullptr ? std::move(gradient)
                                             : state.intake->support_placement.to_caller(gradient));
}

/// Adds one input's part to the rows of `gradient` from `first` on.
void add_positions(const Embedding& embedding, CheckedCoupling& plans, Onto side, double theta,
                   const std::vector<double>& given, int width, Index first,
                   std::vector<double>& gradient) {
  Coupling& plan = plans.for_gradients(side);
  const std::vector<double> means = plan.mean_cost_gradients(side);
  const std::vector<double>& masses = plan.side(side).masses;
  std::vector<double> pulled(width);
  for (Index p = 0; p < std::ssize(masses); ++p) {
    const Index row = (first + p) * width;
    embedding.pull_back(&given[row], &means[p * plan.problem().cost.dimension], pulled.data());
    for (int k = 0; k < width; ++k) gradient[row + k] += theta * masses[p] * pulled[k];
  }
}

}  // namespace

Gradients Solution::gradients() const {
  state_->check_source_is_whole("gradients()");
  return state_->with_backend([&](const Problem& problem) {
    Gradients gradients = state_->intake->unbalance
                              ? unbalanced_weight_gradients(*state_)
                              : Gradients{in_source_weights(*state_), in_prior_weights(*state_)};
    const std::optional<Embedding>& embedding = state_->intake->embedding;
    if (!embedding) return gradients;
    const int width = state_->intake->dimension;
    const std::vector<double> source = state_->given_points(Onto::source);
    const std::vector<double> support = state_->given_points(Onto::support);
    std::vector<double> of_source(source.size());
    std::vector<double> of_support(support.size());
    // The check is in embedded coordinates, and the cosine's chain rule can drop most of a
    // gradient.
    const ShortCuts short_cuts =
        embedding->is_shift() || embedding->is_geographic() ? ShortCuts::checked : ShortCuts::never;
    for (Index k = 0; k < problem.source.group_count(); ++k) {
      CheckedCoupling plans(state_->solved(), k, short_cuts);
      const double theta = theta_of(problem, k) * state_->summary.mass;
      add_positions(*embedding, plans, Onto::source, theta, source, width,
                    problem.source.group_start(k), of_source);
      add_positions(*embedding, plans, Onto::support, theta, support, width, 0, of_support);
    }
    gradients.source_points = {std::move(of_source), width};
    gradients.support_points = {std::move(of_support), width};
    return gradients;
  });
}

}  // namespace sower
