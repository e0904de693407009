#include "host/solvers/sgd/stepper.hpp"

#include "host/marginals/dual.hpp"
#include "host/marginals/source_marginal.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

/// A stale effective potential lets nu overshoot, and so do a relaxed source's stale weights. They
/// are renewed after any batch that has a pair for this many points, which is O(1) a step.
constexpr Index kPointsPerRefreshedPair = 4;

/// The paper's steps draw by weight. A log step also draws uniformly, since the point with the
/// least weight may be where the mass goes.
SamplingLaw law_of(const Problem& problem, const Cloud& cloud, const Vec& far, bool additive) {
  return additive ? law_by_weight(cloud) : mixed_law(cloud, far, problem.theta);
}

}  // namespace

DualPoint Stepper::in_step_units(const Problem& problem, const Sgd& options,
                                 const DualPoint& point) {
  const Vec column = options.step == Step::log ? point.psi.clone()
                                               : problem.marginal->b_from_psi(problem, point.psi);
  return {combine({{1 / problem.epsilon, own_a(problem, point.a)}}),
          combine({{1 / problem.epsilon, column}})};
}

Stepper::Stepper(const Problem& problem, const SgdSchedule& schedule, DualPoint potentials,
                 const PassSettings& pass, const FarPoints& far)
    : problem_(problem),
      additive_(schedule.additive()),
      crossed_(schedule.crossed()),
      tilt_(problem.epsilon / (additive_ ? problem.eta - problem.epsilon : problem.eta)),
      source_law_(law_of(problem, problem.source, far.rows, additive_)),
      support_law_(law_of(problem, problem.support, far.columns, additive_)),
      potentials_(std::move(potentials)),
      log_sum_(problem.backend(), 1),
      effective_potential_(problem.backend(),
                           problem.marginal->couples_columns() ? problem.support.count : 0) {
  if (!problem.theta.empty()) {
    group_table_ = make_alias_table(Vec::from_host(problem.backend(), problem.theta));
  }
  if (problem.relaxes_source()) keep_odds(source_law_, problem.source);
  sampler_ = problem.backend().make_sampler(
      {.cost = problem.cost,
       .source = sampled_side(problem.source, source_law_, potentials_.a),
       .support = sampled_side(problem.support, support_law_, potentials_.psi),
       .epsilon = problem.epsilon,
       .tilt = tilt_,
       .rule = schedule.rule(),
       .step_scale = schedule.step_scale(),
       .largest_step = schedule.largest_step(),
       .seed = schedule.seed(),
       .single_precision = pass.arithmetic != Arithmetic::f64,
       .crossed = crossed_,
       .as_product = uses_product(problem.cost, pass, squared_radius_of(problem)),
       .log_sum = log_sum_.data(),
       .group_table = group_table_.data(),
       .groups = problem.source.group_count(),
       .effective_potential = effective_potential_.data()});
  refresh();
}

Index Stepper::run(const kernels::Batch& samples, Index batch_size) {
  Index pairs = 0;
  if (additive_ && batch_size == 1 && !crossed_) {
    sampler_->run_sequence(samples.first, samples.count);
    pairs = samples.count;
  } else {
    const Index stale =
        problem_.relaxes_source() ? problem_.source.count : effective_potential_.size();
    for (Index done = 0; done < samples.count; done += batch_size) {
      kernels::Batch batch = samples.part(done, batch_size);
      batch.pairs_before += pairs;
      sampler_->run_batch(batch);
      pairs += batch.pairs();
      if (stale > 0 && batch.end() < samples.end() &&
          kPointsPerRefreshedPair * batch.pairs() >= stale)
        refresh();
    }
  }
  refresh();
  return pairs;
}

void Stepper::refresh() {
  if (!effective_potential_.empty()) {
    const Vec fresh = problem_.marginal->effective_potential(problem_, potentials_.psi);
    problem_.backend().copy(effective_potential_.data(), fresh.data(),
                            fresh.size() * sizeof(double), kernels::Direction::within_device);
  }
  if (problem_.relaxes_source()) {
    const SourceMarginal masses(problem_, combine({{problem_.epsilon, potentials_.a}}));
    problem_.backend().for_each(
        problem_.source.count,
        kernels::ReweighDraws{masses.log_weights().data(), source_law_.odds.data()});
  }
  sampler_->reduce();
}

Vec Stepper::psi() const {
  const double epsilon = problem_.epsilon;
  if (!additive_) return combine({{epsilon, potentials_.psi}});
  if (problem_.marginal->couples_columns())
    return problem_.marginal->psi_from_b(problem_, combine({{epsilon, potentials_.psi}}));
  // psi = (1 + tilt) b + epsilon log S. The reduction has left log S on the device, where
  // psi_from_b() would sum it again and wait.
  Vec values = combine({{1 + tilt_, potentials_.psi}});
  problem_.backend().for_each(
      values.size(),
      kernels::StorePotential{
          {.values = values.data(), .shift = log_sum_.data()}, epsilon, values.data()});
  return values;
}

DualPoint Stepper::point() const {
  return {own_a(problem_, combine({{problem_.epsilon, potentials_.a}}), -1), psi()};
}

}  // namespace sower
