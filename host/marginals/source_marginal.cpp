#include "host/marginals/source_marginal.hpp"

#include "host/marginals/dual.hpp"

namespace sower {

SourceMarginal::SourceMarginal(const Problem& problem, const Vec& a) : problem_(&problem) {
  if (!problem.relaxes_source()) return;
  Backend& backend = problem.backend();
  const Cloud& source = problem.source;
  const Softmax tilted =
      Softmax::of(Iterate::of(a.data()), source.log_weights, -1 / problem.source_eta, 0);
  normaliser_ = tilted.normaliser;
  log_weights_ = Vec(backend, source.count);
  weights_ = Vec(backend, source.count);
  kl_ = Deferred<double>(backend);
  backend.accumulate(
      source.count,
      kernels::TargetTerms{source.count,
                           {tilted.view(), log_weights_.data(), weights_.data()},
                           tilted.view(),
                           {source.count, source.log_weights.data(), source.weights.data()},
                           kl_.on_device()});
  if (problem.ranks.several()) join_ranks();
}

void SourceMarginal::join_ranks() {
  const Ranks& ranks = problem_->ranks;
  // Forbidden pairs may leave a whole shard without mass.
  const double own = ranks.share() > 0 ? log_normaliser() : -kInfinity;
  const double top = ranks.max(own);
  const double whole = top + std::log(ranks.mean(std::exp(own - top)));
  const kernels::Mass gain = kernels::Mass::from_log(own - whole);
  const double within = gain.value > 0 ? gain.value * kl_.value() : 0;
  joined_ = {whole, ranks.mean(within + kernels::kl_term(gain, {0, 1}))};
  log_weights_ = combine({{1, log_weights_}}, gain.log);
  weights_ = exponential(log_weights_);
}

const Vec& SourceMarginal::weights() const {
  return weights_.empty() ? problem_->source.weights : weights_;
}

const Vec& SourceMarginal::log_weights() const {
  return log_weights_.empty() ? problem_->source.log_weights : log_weights_;
}

double SourceMarginal::kl() const {
  if (joined_) return joined_->kl;
  return kl_.empty() ? 0 : kl_.value();
}

double SourceMarginal::penalty() const { return kl_.empty() ? 0 : problem_->source_eta * kl(); }

double SourceMarginal::log_normaliser() const {
  if (joined_) return joined_->log_normaliser;
  return normaliser_.empty() ? 0 : normaliser_.value().largest + normaliser_.value().log_sum;
}

void SourceMarginal::add_log_normaliser(double factor, Vec& values) const {
  if (joined_) {
    values = combine({{1, values}}, factor * joined_->log_normaliser);
  } else if (!normaliser_.empty()) {
    values.backend().for_each(
        values.size(), kernels::AddLogNormaliser{normaliser_.on_device(), factor, values.data()});
  }
}

Vec row_potential(const Problem& problem, const Cloud& rows, const Vec& a, double epsilon) {
  if (!problem.relaxes_source()) return with_weights(rows.log_weights, a, epsilon);
  Vec potential(a.backend(), a.size());
  a.backend().for_each(a.size(),
                       kernels::TiltRows{rows.log_weights.data(), a.data(), epsilon,
                                         1 - epsilon / problem.source_eta, potential.data()});
  return potential;
}

}  // namespace sower
