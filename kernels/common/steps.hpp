#pragma once

// The update rules of sgd. Potentials are held in units of epsilon.

#include "kernels/common/costs.hpp"
#include "kernels/common/sampling.hpp"

namespace sower::kernels {

enum class StepRule : std::uint8_t {
  log_inverse,       ///< log step, g = scale / visits
  log_sqrt,          ///< log step, g = scale / sqrt(visits)
  additive_inverse,  ///< g = scale / t
  additive_sqrt,     ///< g = scale / sqrt(t)
};

struct SampledSide {
  Side side{};
  const double* weights = nullptr;
  /// Both null when the points are drawn uniformly.
  const AliasEntry* table = nullptr;
  const DrawOdds* odds = nullptr;
  /// The largest probability of a draw, which bounds how many threads can usefully update.
  double top_probability = 1;
  /// a; for the support, psi under a log step and b under an additive one.
  double* potential = nullptr;
  /// The points that a draw chooses among: all of them, or one layer of a barycenter's support.
  Index choices = 0;

  [[nodiscard]] SOWER_HD Id draw(std::uint64_t bits) const {
    return point_at(table_position(bits, choices), table);
  }

  [[nodiscard]] SOWER_HD DrawOdds odds_of(Id point) const {
    return odds != nullptr ? odds[point] : DrawOdds{0, static_cast<float>(top_probability)};
  }
};

struct DrawnPair {
  Id i;
  Id j;
};

struct SamplingProblem {
  CostView cost{};
  SampledSide source{};
  SampledSide support{};
  double epsilon = 1;
  /// log f_j = -tilt * potential_j - log S: eps / eta, or eps / rho under an additive step.
  double tilt = 0;
  StepRule rule = StepRule::log_inverse;
  /// In units of epsilon under an additive step.
  double step_scale = 1;
  std::uint64_t seed = 0;
  bool single_precision = true;
  /// log S, on the device.
  double* log_sum = nullptr;
  /// For a barycenter: where each source point's layer of the support starts.
  const Id* layer_starts = nullptr;
  /// Where f_j depends on more than psi_j, what takes its place in f and S. Fixed within a batch.
  const double* pull = nullptr;

  [[nodiscard]] SOWER_HD DrawnPair draw(RandomBits bits) const {
    const Id i = source.draw(bits.row);
    return {i, support.draw(bits.column) + (layer_starts != nullptr ? layer_starts[i] : 0)};
  }

  /// log (f_j S)
  [[nodiscard]] SOWER_HD double tilt_at(Index j, double potential) const {
    return -tilt * (pull != nullptr ? pull[j] : potential);
  }

  [[nodiscard]] SOWER_HD bool additive() const {
    return rule == StepRule::additive_inverse || rule == StepRule::additive_sqrt;
  }

  /// The log step's g for a point drawn with `probability`, after `samples` draws in all.
  [[nodiscard]] SOWER_HD float log_step_size(Index samples, float probability) const {
    const float visits = static_cast<float>(samples) * probability;
    const float pace = rule == StepRule::log_inverse ? visits : std::sqrt(visits);
    const auto scale = static_cast<float>(step_scale);
    return 2 * scale < pace ? scale / pace : 0.5F;
  }

  /// For the sample numbered `sample` from 0, which is the paper's t - 1.
  [[nodiscard]] SOWER_HD double additive_step_size(Index sample) const {
    const auto t = static_cast<double>(sample + 1);
    return step_scale / (rule == StepRule::additive_inverse ? t : std::sqrt(t));
  }
};

/// A sampled D is capped at exp(this), which floats can hold. At the optimum D is at most 4 I J,
/// so the cap only slows a step from a very poor start.
inline constexpr double kLargestLogRatio = 80;

/// log(1 - g + g exp(log_ratio)), which the log step takes from a potential.
template <class Real>
SOWER_HD Real log_step(Real log_ratio, Real g) {
  return std::log1p(g * std::expm1(lesser(log_ratio, static_cast<Real>(kLargestLogRatio))));
}

/// What the paper's step adds to a_i and b_j.
struct AdditiveStep {
  double a;
  double b;
};

template <class Real>
SOWER_HD AdditiveStep additive_step(const SamplingProblem& problem, Index sample, double a,
                                    double b, double scaled_cost, double log_sum) {
  const double g = problem.additive_step_size(sample);
  const double ratio = std::exp(static_cast<Real>(a + b - scaled_cost));
  const double f = std::exp(static_cast<Real>(-problem.tilt * b - log_sum));
  return {g * (1 - ratio), g * (f - ratio)};
}

/// The paper's algorithm to the letter: each step sees the last one's, and mends S in O(1).
class SequentialSteps {
 public:
  SOWER_HD explicit SequentialSteps(const SamplingProblem& problem)
      : problem_(problem), log_base_(*problem.log_sum) {}

  SOWER_HD void take(Index sample, Id i, Id j, double scaled_cost) {
    double& a = problem_.source.potential[i];
    double& b = problem_.support.potential[j];
    const AdditiveStep step = additive_step<double>(problem_, sample, a, b, scaled_cost, log_sum());
    const double term_before = std::exp(-problem_.tilt * b - log_base_);
    a += step.a;
    b += step.b;
    sum_ += problem_.support.weights[j] * (std::exp(-problem_.tilt * b - log_base_) - term_before);
  }

  [[nodiscard]] SOWER_HD double log_sum() const { return log_base_ + std::log(sum_); }

 private:
  const SamplingProblem& problem_;
  double log_base_;
  double sum_ = 1;  // S over exp(log_base_), since S itself can leave the range of doubles
};

/// A running log-sum-exp, as the pair (largest exponent, sum relative to it).
struct LogSum {
  double largest = -DBL_MAX;
  double sum = 0;

  SOWER_HD static LogSum join(LogSum x, LogSum y) {
    const bool first_leads = x.largest >= y.largest;
    const LogSum high = first_leads ? x : y;
    const LogSum low = first_leads ? y : x;
    return {high.largest, high.sum + low.sum * std::exp(low.largest - high.largest)};
  }

  [[nodiscard]] SOWER_HD double value() const { return largest + std::log(sum); }
};

/// Support point j's term of S.
SOWER_HD LogSum term_of_sum(const SamplingProblem& problem, Index j) {
  const double weight = problem.support.weights[j];
  return weight > 0 ? LogSum{problem.tilt_at(j, problem.support.potential[j]), weight} : LogSum{};
}

}  // namespace sower::kernels
