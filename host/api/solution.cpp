#include "host/api/solution_state.hpp"
#include "host/solvers/dual.hpp"
#include "host/solvers/plan.hpp"
#include "host/text.hpp"

#include <sower/solution.hpp>

namespace sower {
namespace {

using detail::SolutionState;

/// Has the back end to itself, and leaves it with no work queued and no threads.
template <class Work>
auto with_backend(SolutionState& state, const Work& work) {
  const std::scoped_lock lock(state.mutex);
  auto result = work(state.intake.problem);
  state.backend->rest();
  return result;
}

/// A point that no plan reaches can have any potential.
std::vector<double> export_potential(const Placement& placement, const Vec& values, double shift) {
  Vec shifted = combine({{1, values}}, shift);
  replace_non_finite(shifted, 0);
  return placement.to_caller(shifted).to_host();
}

}  // namespace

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

Potentials Solution::potentials() const {
  return with_backend(*state_, [&](const Problem& problem) {
    const Vec& a = state_->fit.point.a;
    Vec b = b_from_psi(problem, state_->fit.point.psi);
    replace_non_finite(b, 0);
    const double shift =
        (weighted_sum(problem.support.weights, b) - weighted_sum(problem.source.weights, a)) / 2;
    return Potentials{export_potential(state_->source_placement, a, shift),
                      export_potential(state_->support_placement, b, -shift)};
  });
}

Plan Solution::plan() const { return Plan(state_); }

ObjectiveParts Solution::objective_parts() const {
  return with_backend(*state_, [&](const Problem& problem) {
    return split_objective(problem, state_->fit, state_->summary.tolerance);
  });
}

Plan::Plan(std::shared_ptr<SolutionState> state) : state_(std::move(state)) {}

Matrix Plan::barycentric_map() const {
  const Intake& intake = state_->intake;
  const int width = intake.dimension;
  if (width == 0) refuse("the barycentric map needs the support's points, and none were given");
  return with_backend(*state_, [&](const Problem& problem) {
    // The solver's own points serve where they are the caller's less the centre.
    const bool centred = intake.support_points.empty();
    const Vec given = state_->support_placement.from_caller(intake.support_points, width);
    const Vec means = plan_means(problem, state_->fit, state_->summary.tolerance,
                                 centred ? problem.support.points : given, width);
    std::vector<double> map = state_->source_placement.to_caller(means, width).to_host();
    for (std::size_t entry = 0; centred && entry < map.size(); ++entry) {
      map[entry] += intake.centre[entry % width];
    }
    return Matrix(std::move(map), width);
  });
}

}  // namespace sower
