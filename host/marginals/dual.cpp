#include "host/marginals/dual.hpp"

#include <algorithm>

namespace sower {
namespace {

Response response_to(const Problem& problem, const Vec& psi) {
  return problem.marginal->respond(problem, Iterate::of(psi.data()), problem.epsilon, nullptr);
}

}  // namespace

Target::Target(const Problem& problem, const Vec& psi)
    : log_weights(problem.backend(), psi.size()),
      weights(problem.backend(), psi.size()),
      problem_(&problem) {
  const Response response = response_to(problem, psi);
  const Marginal::Prior prior = problem.marginal->prior(problem);
  normaliser_ = response.nu.normaliser;
  prior_kl_ = Deferred<double>(problem.backend());
  problem.backend().accumulate(
      std::max(psi.size(), prior.weights.size()),
      kernels::TargetTerms{psi.size(),
                           {response.nu.view(), log_weights.data(), weights.data()},
                           response.answer().view(),
                           {prior.weights.size(), prior.log_weights.data(), prior.weights.data()},
                           prior_kl_.on_device()});
}

double Target::mean() const { return problem_->support_ranks.mean(normaliser_.value().mean); }

double Target::prior_kl() const { return problem_->marginal->is_fixed() ? 0 : prior_kl_.value(); }

double Target::penalty() const {
  return problem_->marginal->penalty(*problem_, problem_->epsilon, prior_kl());
}

Vec log_answer(const Problem& problem, const Vec& psi) {
  return response_to(problem, psi).answer().log_weights();
}

Vec log_target(const Problem& problem, const Vec& psi) {
  return response_to(problem, psi).nu.log_weights();
}

Vec with_weights(const Vec& log_weights, const Vec& potential, double epsilon) {
  return combine({{epsilon, log_weights}, {1, potential}});
}

Vec own_a(const Problem& problem, const Vec& a, double direction) {
  if (problem.theta.empty()) return a.clone();
  std::vector<Vec> parts;
  parts.reserve(problem.source.group_count());
  for (Index k = 0; k < problem.source.group_count(); ++k) {
    parts.push_back(combine({{1, values_in_group(problem.source, a, k)}},
                            direction * problem.epsilon * std::log(problem.theta[k])));
  }
  return concatenate(std::move(parts));
}

double gain_of(const Problem& problem) {
  const double stiffness = problem.marginal->stiffness(problem);
  return std::isinf(stiffness) || problem.marginal->judges_plan() ? 1 : problem.epsilon / stiffness;
}

}  // namespace sower
