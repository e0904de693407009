#include "host/api/arrangement.hpp"

#include "host/api/method_choice.hpp"
#include "host/marginals/marginal.hpp"
#include "host/problem/extent.hpp"
#include "host/problem/grids.hpp"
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
