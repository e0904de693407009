#include "host/api/solution_state.hpp"
#include "host/api/unbalanced.hpp"
#include "host/core/text.hpp"
#include "host/marginals/dual.hpp"
#include "host/plans/objective_parts.hpp"

#include <sower/solution.hpp>

namespace sower {

using detail::SolutionState;

std::vector<double> SolutionState::exported(Onto side, Vec values) const {
  replace_non_finite(values, 0);
  return (side == Onto::source ? intake->source_placement : intake->support_placement)
      .to_caller(values)
      .to_host();
}

std::vector<double> SolutionState::given_points(Onto side) const {
  const bool of_source = side == Onto::source;
  const Vec& kept = of_source ? intake->source_points : intake->support_points;
  if (!kept.empty()) return kept.to_host();
  const Cloud& cloud = of_source ? intake->problem.source : intake->problem.support;
  const int width = intake->dimension;
  std::vector<double> points = (of_source ? intake->source_placement : intake->support_placement)
                                   .to_caller(cloud.points, width)
                                   .to_host();
  if (!of_source) points.resize(points.size() / cloud.group_count());
  const std::vector<double>& centre = intake->embedding.value().centre();
  for (std::size_t entry = 0; entry < points.size(); ++entry)
    points[entry] += centre[entry % width];
  return points;
}

void SolutionState::check_source_is_held(std::string_view call) const {
  if (streamed) refuse(call, " needs the source, and a stream's is not held");
}

void SolutionState::check_source_is_whole(std::string_view call) const {
  check_source_is_held(call);
  if (intake->problem.ranks.several())
    refuse(call, " needs the whole source, and this rank holds a shard");
}

Solution::Solution(std::shared_ptr<SolutionState> state) : state_(std::move(state)) {}

const Summary& Solution::summary() const { return state_->summary; }

const std::vector<double>& Solution::weights() const {
  const std::scoped_lock lock(state_->mutex);
  if (state_->host_weights.empty()) state_->host_weights = state_->weights.to_host();
  return state_->host_weights;
}

const double* Solution::device_weights() const {
  return state_->backend->capabilities().gpu ? state_->weights.data() : nullptr;
}

const Matrix& Solution::support() const { return state_->support; }

Potentials Solution::potentials() const {
  return state_->with_ranks([&](const Problem& problem) {
    if (state_->intake->unbalance) return unbalanced_potentials(*state_);
    Vec b = problem.marginal->b_from_psi(problem, state_->fit.point.psi);
    replace_non_finite(b, 0);
    const double mean_b = problem.support_ranks.mean(weighted_sum(problem.support.weights, b));
    if (state_->streamed)
      return Potentials{{}, state_->exported(Onto::support, combine({{1, b}}, -mean_b))};
    const Vec a = own_a(problem, state_->fit.point.a);
    const double shift = (mean_b - problem.ranks.mean(weighted_sum(problem.source.weights, a))) / 2;
    if (state_->is_placeholder && !problem.theta.empty()) return Potentials();
    return Potentials{state_->is_placeholder
                          ? std::vector<double>()
                          : state_->exported(Onto::source, combine({{1, a}}, shift)),
                      state_->exported(Onto::support, combine({{1, b}}, -shift))};
  });
}

Plan Solution::plan(std::int64_t input) const {
  const Problem& problem = state_->intake->problem;
  if (!problem.theta.empty()) state_->check_source_is_whole("a barycenter's plan");
  if (input < 0 || input >= problem.source.group_count()) {
    refuse(FieldName("input"), " is ", input, "; it must be from 0 to ",
           problem.source.group_count() - 1);
  }
  if (!problem.theta.empty() && problem.theta[input] <= kLeastTheta) {
    refuse(FieldName("theta").at(input), " is 0, so that input's plan was not solved for");
  }
  return {state_, input};
}

ObjectiveParts Solution::objective_parts() const {
  state_->check_source_is_held("splitting the objective into its parts");
  return state_->with_ranks([&](const Problem& problem) {
    const SolutionState* near = state_->centred.get();
    if (near == nullptr) {
      const ObjectiveParts parts = split_objective(problem, state_->fit, state_->summary.tolerance);
      return state_->intake->unbalance ? unbalanced_parts(*state_, parts) : parts;
    }
    // The inputs' distance would multiply the solve's error, and swamp the plan's KL.
    ObjectiveParts parts =
        split_objective(near->intake->problem, near->fit, near->summary.tolerance);
    parts.transport_cost += state_->summary.objective - near->summary.objective;
    return parts;
  });
}

}  // namespace sower
