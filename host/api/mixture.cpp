#include "host/api/solution_state.hpp"
#include "host/marginals/dual.hpp"
#include "host/plans/checked_coupling.hpp"

#include <sower/solution.hpp>

#include <algorithm>

namespace sower {
namespace {

using detail::SolutionState;

/// Calls take(source point, class, share). Classes go a few at a time, to keep the memory linear.
template <class Take>
void for_each_membership(const SolutionState& state, const Take& take) {
  constexpr Index kClassesAtOnce = 32;
  if (state.is_placeholder) return;
  const Problem& problem = state.intake->problem;
  CheckedCoupling plans(state.solved(), 0, ShortCuts::checked);
  const std::vector<double> log_proportions = log_answer(problem, state.fit.point.psi).to_host();
  const std::vector<double> log_nu = log_target(problem, state.fit.point.psi).to_host();
  const std::vector<Id>& places = plans.side(Onto::support).places;
  for (Index first = 0; first < std::ssize(log_proportions); first += kClassesAtOnce) {
    const auto width =
        static_cast<int>(std::min(kClassesAtOnce, std::ssize(log_proportions) - first));
    std::vector<double> shares(log_nu.size() * width);
    for (const auto& [point, component, weight] : problem.marginal->mixing()->entries()) {
      if (component < first || component >= first + width || std::isinf(log_nu[point])) continue;
      shares[Index{point} * width + component - first] =
          std::exp(std::log(weight) + log_proportions[component] - log_nu[point]);
    }
    shares = gather(shares, places, width);
    const std::vector<double> means =
        plans.for_means(Onto::source, shares, width).means(Onto::source, shares, width);
    for (Index entry = 0; entry < std::ssize(means); ++entry) {
      take(entry / width, first + entry % width, std::clamp(means[entry], 0.0, 1.0));
    }
  }
}

std::size_t source_count(const SolutionState& state) {
  return state.is_placeholder
             ? 0
             : state.intake->source_placement.places(state.intake->problem.source).size();
}

}  // namespace

const std::vector<std::string>& Mixture::classes() const { return state().intake->class_names; }

std::vector<std::int64_t> Mixture::assignments() const {
  return state().with_backend([&](const Problem& /*problem*/) {
    std::vector<std::int64_t> chosen(source_count(state()));
    std::vector<double> largest_share(chosen.size());
    for_each_membership(state(), [&](Index i, Index component, double share) {
      if (share <= largest_share[i]) return;
      largest_share[i] = share;
      chosen[i] = component;
    });
    return chosen;
  });
}

Matrix Mixture::memberships() const {
  return state().with_backend([&](const Problem& /*problem*/) {
    const Index width = std::ssize(classes());
    std::vector<double> shares(source_count(state()) * width);
    for_each_membership(state(), [&](Index i, Index component, double share) {
      shares[i * width + component] = share;
    });
    return Matrix(std::move(shares), width);
  });
}

}  // namespace sower
