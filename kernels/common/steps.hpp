#pragma once

// The update rules of sgd. Potentials are held in units of epsilon.

#include "kernels/common/costs.hpp"
#include "kernels/common/sampling.hpp"

namespace sower::kernels {

/// With n the pairs that a point is expected to have seen, and B the draws in its block.
enum class StepRule : std::uint8_t {
  log_inverse,       ///< log step, g = scale B / n
  log_sqrt,          ///< log step, g = scale B / sqrt(n)
  additive_inverse,  ///< g = scale / t
  additive_sqrt,     ///< g = scale / sqrt(t)
};

/// Consecutive samples that share one S. Each `block` of them is crossed, and so are the last few.
struct Batch {
  Index first = 0;
  Index count = 0;
  Index block = 1;
  /// The pairs before the batch, which set the log step's size.
  Index pairs_before = 0;

  [[nodiscard]] SOWER_HD Index end() const { return first + count; }
  [[nodiscard]] SOWER_HD Index blocks() const { return divide_up(count, block); }
  [[nodiscard]] SOWER_HD Index pairs() const {
    return count / block * block * block + (count % block) * (count % block);
  }

  /// At most `size` samples from `offset`, which is a multiple of the block.
  [[nodiscard]] SOWER_HD Batch part(Index offset, Index size) const {
    return {first + offset, lesser(size, count - offset), block, pairs_before};
  }
};

struct SampledSide {
  Side side{};
  const double* weights = nullptr;
  /// Both null when the points are drawn uniformly. Each group has a table of its own.
  const AliasEntry* table = nullptr;
  const DrawOdds* odds = nullptr;
  /// The largest probability of a draw.
  double top_probability = 1;
  /// a; for the support, psi under a log step and b under an additive one.
  double* potential = nullptr;
  /// For a barycenter: where each input or layer starts, and then the count.
  const Id* group_starts = nullptr;

  [[nodiscard]] SOWER_HD Id start_of(Id group) const {
    return group_starts != nullptr ? group_starts[group] : static_cast<Id>(group * side.count);
  }

  [[nodiscard]] SOWER_HD Id size_of(Id group) const {
    return start_of(group + 1) - start_of(group);
  }

  [[nodiscard]] SOWER_HD const AliasEntry* table_of(Id group) const {
    return table != nullptr ? table + start_of(group) : nullptr;
  }

  [[nodiscard]] SOWER_HD Id draw(std::uint64_t bits, Id group) const {
    return start_of(group) + point_at(table_position(bits, size_of(group)), table_of(group));
  }

  [[nodiscard]] SOWER_HD DrawOdds odds_of(Id point) const {
    return odds != nullptr ? odds[point] : DrawOdds{0, static_cast<float>(top_probability)};
  }
};

struct DrawnPair {
  Id i;
  Id j;
};

/// Of Philox. Samples take stream 0, and RandomSource counts up from there.
inline constexpr std::uint64_t kGroupStream = ~std::uint64_t{0};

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
  /// The log step's g is at most this.
  float largest_step = 0.5F;
  std::uint64_t seed = 0;
  bool single_precision = true;
  /// Whether batches may have blocks of more than one draw.
  bool crossed = false;
  /// As in PairPass, for crossed draws.
  bool as_product = false;
  /// log S, on the device.
  double* log_sum = nullptr;
  /// For a barycenter: the alias table of theta.
  const AliasEntry* group_table = nullptr;
  Index groups = 1;
  /// Where f_j depends on more than psi_j, what takes its place in f and S. Fixed within a batch.
  const double* effective_potential = nullptr;

  /// An input pairs only with its own layer, so a whole block draws from one.
  [[nodiscard]] SOWER_HD Id group_of_block(Index first_sample) const {
    if (group_table == nullptr) return 0;
    const RandomBits bits = philox(seed, kGroupStream, static_cast<std::uint64_t>(first_sample));
    return point_at(table_position(bits.row, groups), group_table);
  }

  [[nodiscard]] SOWER_HD DrawnPair draw(RandomBits bits, Id group) const {
    return {source.draw(bits.row, group), support.draw(bits.column, group)};
  }

  /// log (f_j S)
  [[nodiscard]] SOWER_HD double tilt_at(Index j, double potential) const {
    return -tilt * (effective_potential != nullptr ? effective_potential[j] : potential);
  }

  /// The log of what a column counts for in a row's mean. b holds f already, and psi does not.
  [[nodiscard]] SOWER_HD double log_column_weight(Id j, double potential) const {
    return additive() ? 0 : tilt_at(j, potential) - *log_sum + support.odds_of(j).log_importance;
  }

  [[nodiscard]] SOWER_HD bool additive() const {
    return rule == StepRule::additive_inverse || rule == StepRule::additive_sqrt;
  }

  /// The log step's g for a point drawn with `probability`, in a block of `block` draws.
  [[nodiscard]] SOWER_HD float log_step_size(Index pairs_before, Index block,
                                             float probability) const {
    const float seen = static_cast<float>(pairs_before) * probability;
    const float pace = rule == StepRule::log_inverse ? seen : std::sqrt(seen);
    const float scale = static_cast<float>(step_scale) * static_cast<float>(block);
    return scale < largest_step * pace ? scale / pace : largest_step;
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

/// From the means of D along the sample's row and along its column.
template <class Real>
SOWER_HD AdditiveStep additive_step(const SamplingProblem& problem, Index sample, double b,
                                    double row_mean, double column_mean, double log_sum) {
  const double g = problem.additive_step_size(sample);
  const double f = std::exp(static_cast<Real>(-problem.tilt * b - log_sum));
  return {g * (1 - row_mean), g * (f - column_mean)};
}

template <class Real>
SOWER_HD AdditiveStep additive_step_of_pair(const SamplingProblem& problem, Index sample, double a,
                                            double b, double scaled_cost, double log_sum) {
  const double ratio = std::exp(static_cast<Real>(a + b - scaled_cost));
  return additive_step<Real>(problem, sample, b, ratio, ratio, log_sum);
}

/// The paper's algorithm to the letter: each step sees the last one's, and mends S in O(1).
class SequentialSteps {
 public:
  SOWER_HD explicit SequentialSteps(const SamplingProblem& problem)
      : problem_(problem), log_base_(*problem.log_sum) {}

  SOWER_HD void take(Index sample, Id i, Id j, double scaled_cost) {
    double& a = problem_.source.potential[i];
    double& b = problem_.support.potential[j];
    const AdditiveStep step =
        additive_step_of_pair<double>(problem_, sample, a, b, scaled_cost, log_sum());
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

}  // namespace sower::kernels
