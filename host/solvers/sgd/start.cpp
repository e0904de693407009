#include "host/solvers/sgd/start.hpp"

#include "host/accuracy/partners.hpp"
#include "host/accuracy/sketch.hpp"
#include "host/marginals/dual.hpp"

#include <algorithm>
#include <iomanip>

namespace sower {
namespace {

/// A cold start only has to bring the potentials within the steps' reach. The noise in the a of a
/// warm one would spoil its psi, so that takes more.
constexpr Index kColdStartDraws = 64;
constexpr Index kWarmStartDraws = 512;

}  // namespace

SgdStart complete_start(const Problem& problem, const SgdSchedule& schedule, DualPoint given,
                        const Passes& passes, RandomSource& random) {
  const bool treats_far_points = schedule.crossed() && !schedule.additive();
  FarPoints far;
  if (!given.psi.empty()) {
    if (given.a.empty()) given.a = sketch_rows(problem, given.psi, kWarmStartDraws, passes, random);
    if (treats_far_points) far = find_far_points(problem, given);
  } else if (treats_far_points) {
    std::tie(given, far) = start_with_far_points(problem, kColdStartDraws, passes, random);
  } else {
    const Vec zeros = filled(problem.backend(), problem.support.count, 0);
    given = sketch_sweep(problem, zeros, kColdStartDraws, passes, random);
  }
  const double mean = Target(problem, given.psi).mean();
  return {{combine({{1, given.a}}, mean), combine({{1, given.psi}}, -mean)}, std::move(far)};
}

/// The prior's rows miss how a plan spreads between distant clouds, and the start's are noisy. Both
/// understate the partners, so the warning needs both.
double check_partners(const Problem& problem, const Vec& psi, const PassSettings& settings,
                      Monitor& monitor, const Warn& warn) {
  const Vec zeros = filled(problem.backend(), problem.support.count, 0);
  double partners = count_partners(problem, zeros, settings, monitor);
  if (!are_few_partners(problem, partners)) return partners;
  partners = std::max(partners, count_partners(problem, psi, settings, monitor));
  if (are_few_partners(problem, partners)) {
    warn(Message("sampling cannot help here: each source point has about ", std::setprecision(2),
                 partners, " partners among the ", problem.support.group_size(0),
                 " support points, so sgd will be far slower than sweeps; use sinkhorn, or a "
                 "larger ",
                 FieldName("epsilon")));
  }
  return partners;
}

Index pairs_worth(const Problem& problem, double error, double tolerance, double partners) {
  // Steps that suit an error further below the tolerance would be too small to move anything.
  constexpr double kMostBelowTolerance = 16;
  // Leaves room to add to it within the 53 bits of a checkpoint's numbers.
  constexpr double kMostPairs = 0x1p50;
  const double variance = static_cast<double>(problem.support.group_size(0)) / partners;
  const double for_each_point =
      std::max(1.0, variance) / std::max(error, tolerance / kMostBelowTolerance);
  const auto points = static_cast<double>(std::max(problem.source.count, problem.support.count));
  return static_cast<Index>(std::min(for_each_point * points, kMostPairs));
}

}  // namespace sower
