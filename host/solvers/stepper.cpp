#include "host/solvers/stepper.hpp"

#include "host/solvers/dual.hpp"

#include <algorithm>

namespace sower {
namespace {

using kernels::StepRule;

/// Beyond this eta / epsilon, c / n would hold the steps at their cap for too long.
constexpr double kStiffestForInverse = 100;

StepRule rule_of(const Problem& problem, Step step) {
  if (step == Step::inverse) return StepRule::additive_inverse;
  if (step == Step::sqrt) return StepRule::additive_sqrt;
  // Within a mixture's class the problem is one of transport.
  const bool mixture = problem.mixing && !problem.is_barycenter();
  return mixture || problem.eta > kStiffestForInverse * problem.epsilon ? StepRule::log_sqrt
                                                                        : StepRule::log_inverse;
}

/// In the kernels' units.
double scale_of(const Problem& problem, StepRule rule, std::optional<double> given) {
  switch (rule) {
    // The slowest mode relaxes at the rate epsilon / eta, and must decay at least like 1 / n.
    case StepRule::log_inverse:
      return given.value_or(std::max(problem.mixing ? 12.0 : 6.0, problem.eta / problem.epsilon));
    case StepRule::log_sqrt: return given.value_or(0.5);
    default: return given.value_or(problem.epsilon) / problem.epsilon;
  }
}

Buffer<kernels::AliasEntry> make_alias_table(const Vec& law) {
  Backend& backend = law.backend();
  const Index count = law.size();
  Buffer<std::uint64_t> deficits(backend, count);
  Buffer<std::uint64_t> excesses(backend, count);
  backend.for_each(count,
                   kernels::AliasImbalance{law.data(), count, deficits.data(), excesses.data()});
  backend.running_sum(deficits.data(), count);
  backend.running_sum(excesses.data(), count);
  Buffer<kernels::AliasEntry> table(backend, count);
  backend.for_each(count, kernels::FillAliasTable{law.data(), count, deficits.data(),
                                                  excesses.data(), table.data()});
  return table;
}

Buffer<kernels::DrawOdds> odds_of(const Vec& weights, const Vec& law) {
  Buffer<kernels::DrawOdds> odds(law.backend(), law.size());
  law.backend().for_each(law.size(),
                         kernels::FillDrawOdds{weights.data(), law.data(), odds.data()});
  return odds;
}

/// Input k is drawn with probability theta_k. A support's table then serves one layer.
SamplingLaw make_layered_law(const Cloud& cloud, const std::vector<double>& theta,
                             bool is_support) {
  std::vector<Vec> parts;
  for (Index k = 0; k < cloud.group_count(); ++k) {
    const Vec weights = normalised(values_in_group(cloud, cloud.weights, k));
    parts.push_back(combine({{theta[k], mix_with_uniform(weights, weights)}}));
  }
  const Vec law = concatenate(std::move(parts));
  return {is_support ? make_alias_table(normalised(values_in_group(cloud, law, 0)))
                     : make_alias_table(law),
          odds_of(cloud.weights, law), largest(law)};
}

SamplingLaw law_of(const Problem& problem, const Cloud& cloud, bool mixed) {
  return problem.is_barycenter()
             ? make_layered_law(cloud, problem.mixing->theta(), &cloud == &problem.support)
             : make_sampling_law(cloud.weights, mixed);
}

Buffer<Id> layer_starts_of(const Problem& problem) {
  std::vector<Id> starts;
  for (Index k = 0; problem.is_barycenter() && k < problem.source.group_count(); ++k) {
    starts.resize(problem.source.group_start(k + 1),
                  static_cast<Id>(problem.support.group_start(k)));
  }
  return Buffer<Id>::from_host(problem.backend(), starts);
}

}  // namespace

kernels::SampledSide sampled_side(const Cloud& cloud, const SamplingLaw& law, Vec& potential) {
  return {cloud.side(),
          cloud.weights.data(),
          law.table.data(),
          law.odds.data(),
          law.top_probability,
          potential.data(),
          law.table.empty() ? cloud.count : law.table.size()};
}

SamplingLaw make_sampling_law(const Vec& weights, bool mixed) {
  const Vec law = mixed ? mix_with_uniform(weights, weights) : weights.clone();
  if (largest(weights) == -largest(combine({{-1, weights}}))) return {{}, {}, largest(law)};
  return {make_alias_table(law), odds_of(weights, law), largest(law)};
}

DualPoint Stepper::in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point) {
  const Vec column = options.step == Step::log ? point.psi.clone() : b_from_psi(problem, point.psi);
  return {combine({{1 / problem.epsilon, own_a(problem, point.a)}}),
          combine({{1 / problem.epsilon, column}})};
}

Stepper::Stepper(const Problem& problem, const Sgd& options, DualPoint potentials,
                 bool single_precision)
    : problem_(problem),
      additive_(options.step != Step::log),
      source_law_(law_of(problem, problem.source, !additive_)),
      support_law_(law_of(problem, problem.support, !additive_)),
      potentials_(std::move(potentials)),
      log_sum_(problem.backend(), 1),
      layer_starts_(layer_starts_of(problem)),
      pull_(problem.backend(), problem.mixing ? problem.support.count : 0) {
  const double epsilon = problem.epsilon;
  const StepRule rule = rule_of(problem, options.step);
  sampler_ = problem.backend().make_sampler(
      {.cost = problem.cost,
       .source = sampled_side(problem.source, source_law_, potentials_.a),
       .support = sampled_side(problem.support, support_law_, potentials_.psi),
       .epsilon = epsilon,
       .tilt = epsilon / (additive_ ? problem.eta - epsilon : problem.eta),
       .rule = rule,
       .step_scale = scale_of(problem, rule, options.step_scale),
       .seed = options.seed,
       .single_precision = single_precision,
       .log_sum = log_sum_.data(),
       .layer_starts = layer_starts_.data(),
       .pull = pull_.data()});
  refresh();
}

void Stepper::run(Index first_sample, Index samples, Index batch_size) {
  if (additive_ && batch_size == 1) {
    sampler_->run_sequence(first_sample, samples);
  } else {
    for (Index done = 0; done < samples; done += batch_size) {
      sampler_->run_batch(first_sample + done, std::min(batch_size, samples - done));
      // A stale pull lets nu overshoot. After a batch this large, renewing it is O(1) a step.
      if (problem_.mixing && 4 * batch_size >= pull_.size() && done + batch_size < samples)
        refresh();
    }
  }
  refresh();
}

void Stepper::refresh() {
  if (const Mixing* mixing = problem_.mixing.get()) {
    const double tilt = problem_.epsilon / problem_.eta;
    const Vec log_tilted = mixing->log_spread(
        combine({{1, mixing->log_prior()}, {-tilt, mixing->collect(potentials_.psi)}}));
    Vec pull = combine({{-1 / tilt, log_tilted}, {1 / tilt, problem_.support.log_weights}});
    replace_non_finite(pull, 0);
    problem_.backend().copy(pull_.data(), pull.data(), pull.size() * sizeof(double),
                            kernels::Direction::within_device);
  }
  sampler_->refresh_sum();
}

DualPoint Stepper::point() const {
  Vec column = combine({{problem_.epsilon, potentials_.psi}});
  return {own_a(problem_, combine({{problem_.epsilon, potentials_.a}}), -1),
          additive_ ? psi_from_b(problem_, column) : std::move(column)};
}

}  // namespace sower
