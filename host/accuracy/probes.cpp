#include "host/accuracy/probes.hpp"

#include <algorithm>

namespace sower {
namespace {

/// It says "hopeless" as well as any larger value, and keeps squares finite.
constexpr double kLargestLogGradient = 100;

/// The whole mass is 1, so a probe that seems to stand for much more is only noise.
constexpr double kLargestLogExcess = 1;

/// Sampling noise in the total mass is believed up to this many standard errors.
constexpr double kStandardErrors = 4;
/// And this much more, which floats can leave in a mean.
constexpr double kRoundingInMean = 1e-5;
/// Noise does not reach this many standard deviations, so such a residual has another cause.
constexpr double kStrayDeviations = 6;

struct Observation : kernels::ProbedPoint {
  double weight;
};

using Observations = std::vector<Observation>;

void compare(const ProbedSide& probed, const Vec& log_masses, const Vec& potential, double epsilon,
             kernels::ProbedPoint* out) {
  const Sample& sample = probed.sample;
  potential.backend().for_each(
      sample.cloud.count,
      kernels::CompareProbes{sample.picks.data(), sample.cloud.weights.data(), sample.odds.data(),
                             probed.update.data(), log_masses.data(), potential.data(), epsilon,
                             out});
}

/// Every rank's points that stand for some mass.
Observations joined(std::span<const kernels::ProbedPoint> own, const Ranks& ranks) {
  const double share = ranks.share();
  const double log_share = std::log(share);
  std::vector<double> fields;
  for (const kernels::ProbedPoint& one : own) {
    if (one.log_weight == -kInfinity) continue;
    fields.insert(fields.end(), {one.log_weight + log_share, one.mass * share, one.residual});
  }
  fields = ranks.concatenate(fields);
  Observations all;
  for (std::size_t k = 0; k < fields.size(); k += 3)
    all.push_back({{fields[k], fields[k + 1], fields[k + 2]}, std::exp(fields[k])});
  return all;
}

bool have_mass(const Observations& seen) {
  return std::ranges::any_of(seen, [](const Observation& one) { return one.weight > 0; });
}

/// The mean of value(observation) by mass, of which there must be some.
template <class Value>
double mean_of(const Observations& seen, const Value& value) {
  double total = 0;
  double sum = 0;
  for (const Observation& one : seen) {
    total += one.weight;
    sum += one.weight * value(one);
  }
  return sum / total;
}

/// `is_whole` if they are all the points of their side.
Residuals residuals_of(const Observations& seen, bool is_whole) {
  const double mean = mean_of(seen, [](const Observation& one) { return one.residual; });
  const auto square = [mean](const Observation& one) { return std::pow(one.residual - mean, 2); };
  double total = 0;
  for (const Observation& one : seen) total += one.weight;
  const double of_mean =
      mean_of(seen, [&](const Observation& one) { return one.weight / total * square(one); });
  return {mean, mean_of(seen, square), is_whole ? 0 : std::sqrt(of_mean)};
}

double squared_gradient(const Observations& seen) {
  return mean_of(seen, [](const Observation& one) {
    return one.mass * std::pow(std::expm1(std::min(one.residual, kLargestLogGradient)), 2);
  });
}

/// A residual r > 1 means exp(r) times a point's mass in the wrong place, at a cost in KL of r - 1
/// for each unit. The prior damps it by gain * r, and so not at all once r reaches 1 / gain.
double error_in_tails(const Observations& seen, double mean, double gain) {
  double error = 0;
  for (const Observation& one : seen) {
    const double r = one.residual - mean;
    if (r <= 1) continue;
    const double excess = std::exp(std::min(one.log_weight + r, kLargestLogExcess));
    error += excess * (r - 1) * std::pow(std::min(1.0, gain * r), 2);
  }
  return error;
}

double unsettled(const Observations& seen, double mean) {
  return mean_of(seen, [mean](const Observation& one) {
    return std::max(0.0, std::abs(one.residual - mean) - 1);
  });
}

double stray_variance(const Observations& seen, const Residuals& residuals) {
  const double noise = kStrayDeviations * kStrayDeviations * residuals.variance;
  return mean_of(seen, [&](const Observation& one) {
    return std::max(0.0, std::pow(one.residual - residuals.mean, 2) - noise);
  });
}

/// The rows and the columns sum to the same total, so any more than noise between their two
/// estimates of it lies on points that no probe met.
double unseen_mass(const Residuals& rows, const Residuals& columns, Index count) {
  const double variance = rows.variance + columns.variance;
  const double noise =
      kStandardErrors * std::sqrt(2 * variance / static_cast<double>(count)) + variance / 2;
  return std::max(0.0, std::abs(rows.mean - columns.mean) - noise - kRoundingInMean);
}

}  // namespace

double Probe::cautious_error(const Problem& problem) const {
  const double spread = std::sqrt(rows.variance) + std::sqrt(columns.variance);
  const double gain = std::max(1.0, problem.epsilon / problem.eta);
  return gain * gain * spread * spread / 2;
}

double Probe::likely_error(const Problem& problem) const {
  if (std::isinf(problem.marginal->stiffness(problem)) || problem.marginal->judges_plan())
    return cautious_error(problem);
  const double gain = gain_of(problem);
  return gain * gain * (rows.variance + columns.variance) / 2;
}

Law probing_law(const Cloud& cloud, const Vec& masses, const Vec& emphasis) {
  return emphasis.empty() ? Law::with_uniform(masses, cloud.weights) : Law(masses, emphasis, 0.5);
}

QueuedProbe queue_probe(const Problem& problem, const DualPoint& point, const Target& target,
                        Index count, const Passes& passes, RandomSource& random,
                        const ProbeEmphasis& emphasis) {
  const Cloud& source = problem.source;
  const Cloud& support = problem.support;
  const double epsilon = problem.epsilon;
  SourceMarginal masses(problem, point.a);
  ProbedSide rows{
      sample_points(source, probing_law(source, masses.weights(), emphasis.rows), count, random)};
  rows.update =
      passes.onto_source(rows.sample.cloud, support, {target.log_weights, point.psi, epsilon})
          .values;
  ProbedSide columns{sample_points(support, probing_law(support, target.weights, emphasis.columns),
                                   count, random)};
  columns.update =
      passes.onto_support(columns.sample.cloud, source, {masses.log_weights(), point.a, epsilon})
          .values;
  return {problem, point, target, std::move(masses), rows, columns, count};
}

Probe probe(const Problem& problem, const DualPoint& point, const Target& target, Index count,
            const Passes& passes, RandomSource& random, const ProbeEmphasis& emphasis) {
  return queue_probe(problem, point, target, count, passes, random, emphasis).read();
}

QueuedProbe::QueuedProbe(const Problem& problem, const DualPoint& point, const Target& target,
                         SourceMarginal source, const ProbedSide& rows, const ProbedSide& columns,
                         Index count)
    : problem_(&problem),
      target_(&target),
      source_(std::move(source)),
      count_(count),
      rows_(rows.sample.cloud.count),
      points_(problem.backend(), rows_ + columns.sample.cloud.count),
      row_mean_(queue_weighted_sum(source_.weights(), point.a)) {
  compare(rows, source_.log_weights(), point.a, problem.epsilon, points_.on_device());
  compare(columns, target.log_weights, point.psi, problem.epsilon, points_.on_device() + rows_);
}

Probe QueuedProbe::read() const {
  const Problem& problem = *problem_;
  const Observations rows = joined(points_.values().first(rows_), problem.ranks);
  const Observations columns = joined(points_.values().subspan(rows_), problem.support_ranks);
  const double dual_value =
      problem.ranks.mean(row_mean_.value()) + source_.penalty() + target_->value();
  if (!have_mass(rows) || !have_mass(columns)) {
    const Residuals unknown{.variance = kInfinity};
    return {.measured = false,
            .rows = unknown,
            .columns = unknown,
            .objective = dual_value,
            .gradient_norm = kInfinity,
            .outlier_error = kInfinity};
  }
  Probe seen{.rows = residuals_of(rows, problem.rows() <= count_),
             .columns = residuals_of(columns, problem.columns() <= count_)};
  // H(a) takes the exact psi, which is the given one less epsilon times the column residuals.
  seen.objective = dual_value - problem.epsilon * seen.columns.mean;
  seen.gradient_norm = std::sqrt(squared_gradient(rows) + squared_gradient(columns));
  const double gain = gain_of(problem);
  seen.outlier_error = error_in_tails(rows, seen.rows.mean, gain) +
                       error_in_tails(columns, seen.columns.mean, gain) +
                       unseen_mass(seen.rows, seen.columns, count_);
  seen.unsettled_mass = unsettled(rows, seen.rows.mean) + unsettled(columns, seen.columns.mean);
  seen.stray_variance = stray_variance(rows, seen.rows) + stray_variance(columns, seen.columns);
  return seen;
}

}  // namespace sower
