#include "host/api/solution_state.hpp"

#include <sower/solution.hpp>

#include <numbers>

namespace sower {

double Deconvolution::log_likelihood() const {
  return state().with_ranks([&](const Problem& problem) {
    const Intake& intake = *state().intake;
    Coupling plan(state().solved(), 0, PlanKind::posterior);
    const PlanSide& source = plan.side(Onto::source);
    double mean = -weighted_sum(source.cloud.weights, plan.softmin(Onto::source)) / problem.epsilon;
    for (Index i = 0; i < std::ssize(source.masses); ++i) {
      for (int k = 0; k < intake.dimension; ++k) {
        mean -= source.masses[i] *
                std::log(std::sqrt(2 * std::numbers::pi) * intake.noise.value().sigma(i, k));
      }
    }
    return std::exp(intake.log_source_totals[0]) * problem.ranks.mean(mean);
  });
}

Posterior Deconvolution::posterior() const {
  return state().with_backend([&](const Problem& /*problem*/) {
    const int width = state().intake->dimension;
    Coupling plan(state().solved(), 0, PlanKind::posterior);
    const std::vector<double> points = state().given_points(Onto::support);
    const std::vector<double>& masses = plan.side(Onto::support).masses;
    // The moments are taken about nu's mean, or the variance would cancel.
    std::vector<double> centre(width);
    for (std::size_t entry = 0; entry < points.size(); ++entry)
      centre[entry % width] += masses[entry / width] * points[entry];
    std::vector<double> powers;
    for (std::size_t entry = 0; entry < points.size(); ++entry) {
      const double offset = points[entry] - centre[entry % width];
      powers.insert(powers.end(), {offset, offset * offset});
    }
    const std::vector<double> moments = plan.means(Onto::source, powers, 2 * width);
    std::vector<double> means;
    std::vector<double> deviations;
    for (std::size_t entry = 0; entry < moments.size() / 2; ++entry) {
      const double offset = moments[2 * entry];
      means.push_back(centre[entry % width] + offset);
      deviations.push_back(std::sqrt(std::max(0.0, moments[2 * entry + 1] - offset * offset)));
    }
    return Posterior{state().own_rows({std::move(means), width}),
                     state().own_rows({std::move(deviations), width})};
  });
}

}  // namespace sower
