#include "host/api/arrangement.hpp"

#include "host/api/method_choice.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/grids.hpp"
#include "host/softmin/ratios.hpp"
#include "host/softmin/skipping.hpp"

#include <array>

namespace sower {
namespace {

bool wants_spatial_order(const Problem& problem, const Method& method,
                         const SolverSettings& settings) {
  // Below this, the sort takes longer than skipping saves.
  constexpr Index kFewestPairs = Index{1} << 22;
  const PassSettings pass{problem.epsilon, Arithmetic::f64,
                          problem.marginal->slack_for(problem, settings.tolerance),
                          settings.may_skip};
  const bool sweeps = std::holds_alternative<Sinkhorn>(method) || settings.certify;
  return std::holds_alternative<Multiscale>(method) ||
         (sweeps && problem.source.grid.empty() && problem.pairs() >= kFewestPairs &&
          is_sharp(problem, pass));
}

}  // namespace

void merge_observations(Intake& intake) {
  Cloud& source = intake.problem.source;
  intake.problem.noise ? intake.noise->merge_equal_rows(source, intake.source_placement)
                       : intake.source_placement.merge_equal_points(source);
}

void check_every_row_is_explained(const Intake& intake) {
  const Problem& problem = intake.problem;
  if (!problem.noise || problem.ranks.share() == 0) return;
  Monitor unwatched;
  const Ratios ratios = Ratios::of(problem, unwatched).value();
  std::vector<double> present = problem.support.weights.to_host();
  for (double& weight : present) weight = weight > 0 ? 1 : 0;
  const WeightedComponents all(components_of(problem), present);
  // In most problems one component explains every row, which spares a whole pass.
  const WeightedComponents middle({all.list.records, {all.list.ids[all.list.ids.size() / 2]}},
                                  std::array{1.0});
  if (find_non_finite(problem.source.weights, ratios.softmin(middle)) < 0) return;
  const std::vector<double> weights = problem.source.weights.to_host();
  const std::vector<double> softmin = ratios.softmin(all).to_host();
  for (Index i = 0; i < std::ssize(softmin); ++i) {
    if (weights[i] > 0 && std::isinf(softmin[i]))
      intake.noise->refuse_unexplained(i, FieldName("source.points"));
  }
}

Method arrange_points(Intake& intake, const Options& options, const SolverSettings& settings,
                      Monitor& monitor) {
  Problem& problem = intake.problem;
  const std::array sides{std::pair(&intake.source_placement, &problem.source),
                         std::pair(&intake.support_placement, &problem.support)};
  // Several ranks could not all leave this at the same point.
  const bool shared = problem.ranks.several();
  const auto poll = [&] {
    if (!shared) monitor.poll();
  };
  const bool by_newton = problem.eta == 0;
  std::optional<Method> method;
  try {
    const bool grids =
        !by_newton && (!shared || problem.support_ranks.several()) && recognise_grids(problem);
    if (problem.noise) merge_observations(intake);
    for (const auto& [placement, cloud] : sides) {
      poll();
      // Equal points of a mixture's support may be of different classes.
      if (!grids && !(problem.marginal->couples_columns() && cloud == &problem.support))
        placement->merge_equal_points(*cloud);
    }
    agree_on_extent(problem);
    method = choose_method(problem, options, settings, monitor);
    if (by_newton) {
      intake.support_placement.order_in_space(problem.support, poll);
    } else if (wants_spatial_order(problem, *method, settings)) {
      for (const auto& [placement, cloud] : sides) placement->order_in_space(*cloud, poll);
      if (const Buffer<Id>& moves = intake.support_placement.moves(); !moves.empty())
        problem.marginal = problem.marginal->moved(moves, problem.support.count);
    }
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch)
  }
  agree_on_extent(problem);
  return method ? *method : method_by_size(problem, options.method, settings.tolerance);
}

}  // namespace sower
