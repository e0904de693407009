#include "host/api/solution_state.hpp"
#include "host/softmin/ratios.hpp"

#include <sower/solution.hpp>

namespace sower {
namespace {

/// -log L, for each point of the problem's source.
Vec minus_log_densities(const detail::SolutionState& state) {
  const Problem& problem = state.intake->problem;
  if (problem.eta == 0) return combine({{1 / problem.epsilon, state.fit.point.a}});
  if (!problem.noise) {
    Coupling plan(state.solved(), 0, PlanKind::posterior);
    return combine({{1 / problem.epsilon, plan.softmin(Onto::source)}});
  }
  Monitor unwatched;
  return Ratios::of(problem, unwatched)
      ->softmin({components_of(problem),
                 state.intake->support_placement.from_caller(state.weights).to_host()});
}

}  // namespace

double Deconvolution::log_likelihood() const {
  return state().with_ranks([&](const Problem& problem) {
    const Intake& intake = *state().intake;
    const std::vector<double>& peaks = intake.noise->terms().log_peaks;
    const Vec& weights = problem.source.weights;
    const double peak = peaks.size() == 1
                            ? peaks[0]
                            : weighted_sum(weights, intake.source_placement.from_caller(
                                                        Vec::from_host(problem.backend(), peaks)));
    return std::exp(intake.log_source_totals[0]) *
           problem.ranks.mean(peak - weighted_sum(weights, minus_log_densities(state())));
  });
}

Posterior Deconvolution::posterior() const {
  const Prediction own = predict();
  return {own.means(), own.deviations()};
}

const std::vector<HeldOutScore>& Deconvolution::cv_curve() const { return state().cv_curve; }

}  // namespace sower
