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
  return problem.eta > kStiffestForInverse * problem.epsilon ? StepRule::log_sqrt
                                                             : StepRule::log_inverse;
}

/// In the kernels' units.
double scale_of(const Problem& problem, StepRule rule, std::optional<double> given) {
  switch (rule) {
    // The slowest mode relaxes at the rate epsilon / eta, and must decay at least like 1 / n.
    case StepRule::log_inverse: return given.value_or(std::max(6.0, problem.eta / problem.epsilon));
    case StepRule::log_sqrt: return given.value_or(0.5);
    default: return given.value_or(problem.epsilon) / problem.epsilon;
  }
}

}  // namespace

kernels::SampledSide sampled_side(const Cloud& cloud, const SamplingLaw& law, Vec& potential) {
  return {cloud.side(),    cloud.weights.data(), law.table.data(),
          law.odds.data(), law.top_probability,  potential.data()};
}

SamplingLaw make_sampling_law(const Vec& weights, bool mixed) {
  Backend& backend = weights.backend();
  const Index count = weights.size();
  const Vec law = mixed ? mix_with_uniform(weights, weights) : weights.clone();
  SamplingLaw result;
  result.top_probability = largest(law);
  if (largest(weights) == -largest(combine({{-1, weights}}))) return result;

  Buffer<std::uint64_t> deficits(backend, count);
  Buffer<std::uint64_t> excesses(backend, count);
  backend.for_each(count,
                   kernels::AliasImbalance{law.data(), count, deficits.data(), excesses.data()});
  backend.running_sum(deficits.data(), count);
  backend.running_sum(excesses.data(), count);
  result.table = {backend, count};
  backend.for_each(count, kernels::FillAliasTable{law.data(), count, deficits.data(),
                                                  excesses.data(), result.table.data()});
  result.odds = {backend, count};
  backend.for_each(count, kernels::FillDrawOdds{weights.data(), law.data(), result.odds.data()});
  return result;
}

DualPoint Stepper::in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point) {
  const Vec column = options.step == Step::log ? point.psi.clone() : b_from_psi(problem, point.psi);
  return {combine({{1 / problem.epsilon, point.a}}), combine({{1 / problem.epsilon, column}})};
}

Stepper::Stepper(const Problem& problem, const Sgd& options, DualPoint potentials,
                 bool single_precision)
    : problem_(problem),
      additive_(options.step != Step::log),
      source_law_(make_sampling_law(problem.source.weights, !additive_)),
      support_law_(make_sampling_law(problem.support.weights, !additive_)),
      potentials_(std::move(potentials)),
      log_sum_(problem.backend(), 1) {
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
       .log_sum = log_sum_.data()});
  sampler_->refresh_sum();
}

void Stepper::run(Index first_sample, Index samples, Index batch_size) {
  if (additive_ && batch_size == 1) {
    sampler_->run_sequence(first_sample, samples);
  } else {
    for (Index done = 0; done < samples; done += batch_size) {
      sampler_->run_batch(first_sample + done, std::min(batch_size, samples - done));
    }
  }
  sampler_->refresh_sum();
}

DualPoint Stepper::point() const {
  Vec column = combine({{problem_.epsilon, potentials_.psi}});
  return {combine({{problem_.epsilon, potentials_.a}}),
          additive_ ? psi_from_b(problem_, column) : std::move(column)};
}

}  // namespace sower
