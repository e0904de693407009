#include "host/plans/objective_parts.hpp"

#include "host/cells/cells.hpp"
#include "host/marginals/dual.hpp"
#include "host/plans/plan_passes.hpp"
#include "host/softmin/separable.hpp"

#include <algorithm>
#include <optional>

namespace sower {
namespace {

constexpr Index kPairsInAMoment = Index{1} << 27;
/// Of a sampled transport cost, relative to it.
constexpr double kCostStandardError = 1.5e-3;

/// Rows that stand for all in the transport cost of a solve that is itself an estimate, at first,
/// or of one that someone was unwilling to wait for.
Index sampled_rows(const Problem& problem, const Fit& fit, bool hurried) {
  constexpr Index kFewestRows = 512;
  constexpr Index kFewestHurriedRows = 16;
  if ((fit.certified || fit.swept) && !hurried) return problem.source.count;
  return std::max(hurried ? kFewestHurriedRows : kFewestRows,
                  kPairsInAMoment / problem.support.group_size(0));
}

/// Of one value a column; a point without mass may have an infinite one.
RowMeans row_means(const Problem& problem, const Pairs& pairs, const Vec& potential,
                   const Vec& values, const PassSettings& settings) {
  Monitor unlimited;
  Vec finite = values.clone();
  replace_non_finite(finite, 0);
  return Passes(problem, settings, unlimited).means(pairs, potential, {finite, 1, true});
}

/// Under each row of the plan, C = softmin + potential + epsilon * entropy on average.
Vec row_costs(const Problem& problem, const Cloud& rows, const Cloud& columns, const Vec& potential,
              const PassSettings& settings) {
  const RowMeans row =
      row_means(problem, {Onto::source, rows, columns}, potential, potential, settings);
  return combine({{1, row.softmin}, {1, row.means}, {problem.epsilon, row.entropy}});
}

/// A guess at every row's cost, in linear time: from the cells, or from a sample of the support.
Vec rough_row_costs(const Problem& problem, const Fit& fit, const Target& target,
                    const Vec& potential, const PassSettings& settings) {
  Vec costs;
  if (fit.coarse) {
    const CoarseSide& cells = fit.coarse->support;
    costs = row_costs(problem, problem.source, cells.cloud, cells.potential, settings);
  } else {
    constexpr Index kColumns = 512;
    RandomSource random;
    const Sample sample = sample_points(problem.support, target.weights, kColumns, random);
    const Vec reweighted = combine({{1, gather(potential, sample.picks)},
                                    {problem.epsilon, sample.cloud.log_weights},
                                    {-problem.epsilon, gather(target.log_weights, sample.picks)}});
    costs = row_costs(problem, problem.source, sample.cloud, reweighted, settings);
  }
  replace_non_finite(costs, 0);
  return costs;
}

/// A third by weight, a third by share of the guessed cost, and a third by the size of a, which
/// shows the rows that go far where the guess does not.
Vec law_for_costs(const Vec& weights, const Vec& guess, const Vec& a) {
  Vec potential = centred(weights, a);
  replace_non_finite(potential, 0);
  const auto by_size_of = [&](const Vec& values) {
    const Vec terms = multiply(magnitude(values), weights);
    return sum(terms) > 0 ? normalised(terms) : weights.clone();
  };
  return normalised(combine({{1, weights}, {1, by_size_of(guess)}, {1, by_size_of(potential)}}));
}

/// The regression estimator on the guess, from an importance sample of exact rows that grows until
/// its standard error is small. Empty if that would take most of the rows.
std::optional<double> sampled_cost(const Problem& problem, const Fit& fit, const Target& target,
                                   const SourceMarginal& masses, const Vec& potential,
                                   const PassSettings& settings, Index count) {
  const Cloud& source = problem.source;
  if (2 * count > source.count) return {};
  const Vec guess = rough_row_costs(problem, fit, target, potential, settings);
  const double guessed = weighted_sum(masses.weights(), guess);
  // A relaxed shard's masses need not sum to 1.
  const double total = problem.relaxes_source() ? sum(masses.weights()) : 1;
  if (total == 0) return 0;
  const Vec law = law_for_costs(normalised(masses.weights()), guess, fit.point.a);
  RandomSource random;
  while (2 * count <= source.count) {
    Sample sample = sample_points(source, law, count, random);
    sample.cloud.ordered = source.ordered;
    const Vec ratios = exponential(
        combine({{1, gather(masses.log_weights(), sample.picks)}, {-1, logarithm(sample.odds)}}));
    const Vec shares = normalised(ratios);
    const Vec costs = row_costs(problem, sample.cloud, problem.support, potential, settings);
    const Vec guesses = gather(guess, sample.picks);
    // Each draw's part in the error of the two means.
    const Vec y = multiply(centred(shares, costs), shares);
    const Vec x = multiply(centred(shares, guesses), shares);
    const double slope =
        std::clamp(sum(multiply(x, y)) / (sum(multiply(x, x)) + DBL_MIN), 0.0, 2.0);
    const double cost =
        weighted_sum(shares, costs) + slope * (guessed / total - weighted_sum(shares, guesses));
    const double excess =
        norm(combine({{1, y}, {-slope, x}})) / (kCostStandardError * std::abs(cost));
    if (excess <= 1) return total * cost;
    // Aiming past the target saves a third round.
    const double needed = 1.5 * excess * excess * static_cast<double>(count);
    count = needed < static_cast<double>(source.count) ? static_cast<Index>(needed) : source.count;
  }
  return {};
}

/// |x - y|^2 = |x|^2 - 2 <x, y> + |y|^2, one coordinate at a time.
double separable_transport_cost(const Problem& problem, const Vec& masses, const Vec& potential) {
  const Cloud& source = problem.source;
  const int dimension = source.dimension;
  const Vec map = separable_means(source, problem.support, potential, problem.epsilon,
                                  problem.support.points, dimension);
  const Vec squares = separable_means(source, problem.support, potential, problem.epsilon,
                                      problem.support.squared_norms, 1);
  double cost = weighted_sum(masses, squares);
  for (int k = 0; k < dimension; ++k) {
    const Vec image = column_of(map, dimension, k);
    const Vec move = combine({{1, image}, {-1, column_of(source.points, dimension, k)}});
    cost += std::pow(weighted_norm(masses, move), 2) - std::pow(weighted_norm(masses, image), 2);
  }
  return cost;
}

double transport_cost(const Problem& problem, const Fit& fit, const Target& target,
                      const SourceMarginal& masses, const PassSettings& settings) {
  const Cloud& source = problem.source;
  const Vec potential =
      problem.marginal->plan_potential(problem, target.log_weights, fit.point.psi);
  const Ranks& ranks = problem.ranks;
  const bool hurried = fit.status == Status::cancelled || fit.status == Status::max_seconds;
  const Index count = sampled_rows(problem, fit, hurried);
  // plan_kl is what the cost leaves of the objective, so a large cost's noise would swamp it.
  constexpr double kLargestSampledCost = 50;
  const double duals = fit.objective - target.penalty() - masses.penalty();
  const bool by_duals = hurried || std::abs(duals) > kLargestSampledCost * problem.epsilon;
  if (!ranks.any(by_duals && source.grid.empty() && count < source.count)) {
    if (!source.grid.empty())
      return ranks.mean(separable_transport_cost(problem, masses.weights(), potential));
    const std::optional<double> cost =
        sampled_cost(problem, fit, target, masses, potential, settings, count);
    return ranks.mean(
        cost ? *cost
             : weighted_sum(masses.weights(),
                            row_costs(problem, source, problem.support, potential, settings)));
  }
  // a + psi is known everywhere and carries most of the cost, so sample only the rest.
  RandomSource random;
  const double total = problem.relaxes_source() ? sum(masses.weights()) : 1;
  const Vec law = problem.relaxes_source() && total > 0 ? normalised(masses.weights()) : Vec();
  const Cloud rows = sample_points(source, law.empty() ? source.weights : law, count, random).cloud;
  const RowMeans row = row_means(problem, {Onto::source, rows, problem.support}, potential,
                                 target.log_weights, settings);
  const Vec rest = combine({{problem.epsilon, row.means}, {problem.epsilon, row.entropy}});
  return duals + ranks.mean(total * weighted_sum(rows.weights, rest));
}

}  // namespace

ObjectiveParts split_objective(const Problem& problem, const Fit& fit, double tolerance) {
  const Target target(problem, fit.point.psi);
  const SourceMarginal masses(problem, fit.point.a);
  PassSettings settings = settings_for_plan(problem, fit, tolerance);
  double cost = transport_cost(problem, fit, target, masses, settings);
  // The cost is a difference of terms near epsilon log(points), which floats hold to about 1e-6.
  constexpr double kLeastCostInFloats = 0.01;
  if (problem.ranks.any(settings.arithmetic != Arithmetic::f64 &&
                        std::abs(cost) < kLeastCostInFloats * problem.epsilon)) {
    settings.arithmetic = Arithmetic::f64;
    cost = transport_cost(problem, fit, target, masses, settings);
  }
  const double penalty =
      masses.penalty() + (problem.marginal->is_fixed() ? 0 : problem.eta * target.prior_kl());
  return {.transport_cost = cost,
          .plan_kl = std::max(0.0, (fit.objective - penalty - cost) / problem.epsilon),
          .prior_kl = target.prior_kl()};
}

}  // namespace sower
