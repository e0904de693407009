#include "host/intake/forbidden_pairs.hpp"

#include "host/core/text.hpp"
#include "host/intake/bottlenecks.hpp"
#include "host/marginals/marginal.hpp"

#include <sower/custom_cost.hpp>

#include <algorithm>
#include <cmath>

namespace sower {
namespace {

/// A gap over the largest of epsilon, eta and the scale of the costs below it. Beyond the first, a
/// plan that can avoid the markers is expected to. Beyond the second it does, since a way round
/// them has at most one pair for each point; and if it cannot, rounding at their size hides the
/// other costs.
constexpr double kAvoidedGap = 1e4;
constexpr double kForbiddingGap = 1e10;
/// A functor's pairs are checked while their bits take at most 128 MiB.
constexpr Index kMostCheckedFunctorPairs = Index{1} << 30;

/// The least marker above a gap of that relative width, or infinity.
double least_marker_beyond(double ratio, const Intake& intake) {
  const Problem& problem = intake.problem;
  const double blur = std::max({problem.epsilon, std::isinf(problem.eta) ? 0 : problem.eta,
                                problem.relaxes_source() ? problem.source_eta : 0});
  for (const MarkerGap& gap : intake.survey.gaps) {
    if (gap.width >= ratio * std::max(gap.scale, blur)) return gap.least_marker;
  }
  return kInfinity;
}

void check_for_a_plan(Intake& intake, double forbidden, Monitor& monitor, const Warn& warn) {
  Problem& problem = intake.problem;
  const auto bottleneck_below = [&](double limit) {
    return find_bottleneck(problem, limit, intake.mass_rounding, monitor);
  };
  const double avoided = least_marker_beyond(kAvoidedGap, intake);
  std::optional<Bottleneck> needs_markers;
  if (avoided < forbidden) {
    needs_markers = bottleneck_below(avoided);
    if (!needs_markers) {
      problem.least_unused_cost = avoided;
      return;
    }
  }
  // A free support's only need, an allowed pair for each row, has been checked for infinities.
  const bool tied = problem.marginal->is_fixed() || problem.marginal->mixing() != nullptr;
  if (std::isfinite(forbidden) || (intake.survey.has_infinity && tied)) {
    if (const auto found = bottleneck_below(forbidden)) {
      const Message markers(". Costs from ", forbidden,
                            " up count as forbidden, being so far above the rest; to use them as "
                            "costs, try ",
                            FieldName("epsilon").set_to(text(forbidden / kAvoidedGap)));
      const bool can_be_costs = forbidden <= detail::kLargestCost / kForbiddingGap;
      refuse(Message(found->cause, "; ", found->remedy,
                     can_be_costs ? markers
                     : std::isfinite(forbidden)
                         ? Message(". Costs from ", forbidden, " up count as forbidden")
                         : Message())
                 .found_by(found->cause.rank));
    }
  }
  if (needs_markers) {
    warn(Message("costs from ", avoided,
                 " up look like marks for forbidden pairs, but the plan must use some, and the "
                 "objective includes them. If they were forbidden: ",
                 needs_markers->cause, "; ", needs_markers->remedy)
             .found_by(needs_markers->cause.rank));
  }
}

}  // namespace

void settle_forbidden_pairs(Intake& intake, Monitor& monitor, const Warn& warn) {
  Problem& problem = intake.problem;
  const bool is_matrix = problem.cost.kind == CostKind::matrix;
  const double forbidden = least_marker_beyond(kForbiddingGap, intake);
  if (intake.survey.highest > detail::kLargestCost && std::isinf(forbidden)) {
    refuse(FieldName("cost.values"), " reaches ", intake.survey.highest,
           ", and sums overflow above ", detail::kLargestCost,
           "; divide the costs, and any epsilon and eta, by one number, and forbid pairs with "
           "infinity");
  }
  problem.least_unused_cost = forbidden;
  if (is_matrix && std::isfinite(forbidden))
    forbid_costs_from(forbidden, problem, intake.storage.matrix_copy);
  // A barycenter's inputs each have a plan, to weights that are free.
  if (!problem.theta.empty() || (!is_matrix && problem.pairs() > kMostCheckedFunctorPairs)) return;
  // An interruption is a message to the other ranks, which would not be waiting for one.
  Monitor unwatched;
  try {
    check_for_a_plan(intake, forbidden, problem.ranks.several() ? unwatched : monitor, warn);
  } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): the solve's first poll repeats it
  }
}

}  // namespace sower
