#include "host/api/earlier_term.hpp"

#include "host/api/fingerprint.hpp"
#include "host/api/solution_state.hpp"

#include <algorithm>
#include <array>

namespace sower {
namespace {

struct OpenedSolution : Solution {
  explicit OpenedSolution(const Solution& solution) : Solution(solution) {}
  using Solution::state;
};

/// Whether that back end can read the measure.
bool is_readable(const Measure& measure, const Backend& backend) {
  return std::ranges::all_of(
      std::array{&measure.points, &measure.weights.values()}, [&](const Matrix* matrix) {
        return matrix->memory() == Memory::host || backend.owns_device_pointer(matrix->data());
      });
}

}  // namespace

EarlierTerm::EarlierTerm(const Solution& solution) {
  const auto opened = std::make_shared<OpenedSolution>(solution);
  state_ = {opened, &opened->state()};
}

void remember_term(detail::SolutionState& state, const Request& request, const Options& options) {
  // A functor's costs may change with nothing to show for it.
  if (!std::holds_alternative<Metric>(request.given.cost)) return;
  state.term = {fingerprint_of(request, *state.backend), !options.stop.tolerance};
}

SolvedState EarlierTerm::if_unchanged(const Request& request, const Options& options) const {
  const Summary& summary = state_->summary;
  if (!state_->term || !summary.converged() || (options.certify && !summary.certified) ||
      !std::holds_alternative<Metric>(request.given.cost) ||
      !is_readable(request.given.support, *state_->backend)) {
    return nullptr;
  }
  const bool is_close = options.stop.tolerance ? summary.error <= *options.stop.tolerance
                                               : state_->term->has_default_goal;
  const auto fingerprint = [&](const Problem& problem) {
    return fingerprint_of(request, problem.backend());
  };
  return is_close && state_->with_backend(fingerprint) == state_->term->fingerprint ? state_
                                                                                    : nullptr;
}

std::optional<Potentials> EarlierTerm::warm_start(const Request& request) const {
  const Intake& intake = *state_->intake;
  const Given& given = request.given;
  const auto* metric = std::get_if<Metric>(&intake.storage.given);
  if (metric == nullptr || !has_metric(given, *metric) || state_->streamed ||
      !std::isfinite(state_->summary.error) || given.support.points.columns() != intake.dimension ||
      !is_readable(given.support, *state_->backend)) {
    return std::nullopt;
  }
  return state_->with_backend([&](const Problem& problem) {
    const Cloud points = take_more(intake, {given.support.points}, given.support_name()).cloud;
    Monitor unlimited;
    const Passes passes(problem, settings_for_plan(problem, state_->fit, state_->summary.tolerance),
                        unlimited);
    const Vec psi =
        passes
            .onto_support(points, problem.source,
                          {state_->solved().log_rows, state_->fit.point.a, problem.epsilon})
            .values;
    Vec b = combine({{1 - problem.epsilon / (problem.epsilon + given.relaxation.support), psi}});
    replace_non_finite(b, 0);
    return Potentials{{}, b.to_host()};
  });
}

}  // namespace sower
