#include "host/solvers/sgd/stepper.hpp"

#include "host/marginals/dual.hpp"
#include "host/problem/extent.hpp"
#include "host/softmin/rounding.hpp"

#include <algorithm>

namespace sower {
namespace {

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
      source_law_(law_of(problem, problem.source, far.rows, additive_)),
      support_law_(law_of(problem, problem.support, far.columns, additive_)),
      potentials_(std::move(potentials)),
      log_sum_(problem.backend(), 1),
      pull_(problem.backend(), problem.marginal->couples_columns() ? problem.support.count : 0) {
  if (!problem.theta.empty()) {
    group_table_ = make_alias_table(Vec::from_host(problem.backend(), problem.theta));
  }
  const double epsilon = problem.epsilon;
  sampler_ = problem.backend().make_sampler(
      {.cost = problem.cost,
       .source = sampled_side(problem.source, source_law_, potentials_.a),
       .support = sampled_side(problem.support, support_law_, potentials_.psi),
       .epsilon = epsilon,
       .tilt = epsilon / (additive_ ? problem.eta - epsilon : problem.eta),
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
       .pull = pull_.data()});
  refresh();
}

Index Stepper::run(const kernels::Batch& samples, Index batch_size) {
  Index pairs = 0;
  if (additive_ && batch_size == 1 && !crossed_) {
    sampler_->run_sequence(samples.first, samples.count);
    pairs = samples.count;
  } else {
    for (Index done = 0; done < samples.count; done += batch_size) {
      kernels::Batch batch = samples.part(done, batch_size);
      batch.pairs_before += pairs;
      sampler_->run_batch(batch);
      pairs += batch.pairs();
      // A stale pull lets nu overshoot. After a batch this large, renewing it is O(1) a step.
      if (!pull_.empty() && 4 * batch.pairs() >= pull_.size() && batch.end() < samples.end())
        refresh();
    }
  }
  refresh();
  return pairs;
}

void Stepper::refresh() {
  if (!pull_.empty()) {
    const Vec pull = problem_.marginal->effective_potential(problem_, potentials_.psi);
    problem_.backend().copy(pull_.data(), pull.data(), pull.size() * sizeof(double),
                            kernels::Direction::within_device);
  }
  sampler_->reduce();
}

DualPoint Stepper::point() const {
  Vec column = combine({{problem_.epsilon, potentials_.psi}});
  return {own_a(problem_, combine({{problem_.epsilon, potentials_.a}}), -1),
          additive_ ? problem_.marginal->psi_from_b(problem_, column) : std::move(column)};
}

}  // namespace sower
