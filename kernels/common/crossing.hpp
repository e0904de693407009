#pragma once

// Crossed draws. A block of B draws (i_t, j_t) gives the B^2 values E_ts = exp(a_t + psi_s - C_ts),
// each of which serves two means: R_t over the columns s, and K_s over the rows t.

#include "kernels/common/pair_pass.hpp"
#include "kernels/common/steps.hpp"

namespace sower::kernels {

/// Together with the two caps below, it keeps a block's sums within the range of floats.
inline constexpr Index kMostBlockDraws = 4096;
/// In base 2. At the optimum E is at most 1 / max(mu_i, nu_j), and the weights are at most a few
/// times J, so the caps only slow a step from a very poor start.
inline constexpr double kLargestPairExponent = 86;
inline constexpr double kLargestWeightExponent = 26;

/// The pass whose tiles give a block's exponents, still without its rows and columns.
SOWER_HD PairPass crossing_pass(const SamplingProblem& problem) {
  return {.cost = problem.cost, .epsilon = problem.epsilon, .as_product = problem.as_product};
}

/// The part of a pair's exponent, in base 2, that depends on one drawn point alone.
SOWER_HD double drawn_bias(const PairPass& pass, double potential, double squared_norm) {
  return kLog2E * potential - (pass.uses_product() ? pass.bits() * squared_norm : 0);
}

SOWER_HD double drawn_bias(const PairPass& pass, const Side& side, Id point, double potential) {
  const int dimension = pass.uses_product() ? pass.cost.dimension : 0;
  return drawn_bias(pass, potential,
                    squared_norm(side.points + Index{point} * dimension, dimension));
}

/// In base 2, from a natural logarithm.
SOWER_HD double weight_exponent(double log_weight) {
  return lesser(kLog2E * log_weight, kLargestWeightExponent);
}

/// A log step's K, of a column with this weight and probability. At the optimum no row gives a
/// column more than its own mass, so B nu_j K counts the block's rows that the column takes. A
/// count far above its mean comes from a row that has just met its one partner, and it is that
/// row's potential that must fall. Were the column's to fall too, nu would collapse onto it.
template <class Real>
SOWER_HD Real bounded_column_mean(Real mean, Index block, Real weight, float probability) {
  constexpr Real kTimesTheMean = 4;
  constexpr Real kSpareRows = 8;
  const Real expected_rows = static_cast<Real>(block) * weight * probability;
  return (mean - kTimesTheMean) * expected_rows > kSpareRows
             ? kTimesTheMean + kSpareRows / expected_rows
             : mean;
}

}  // namespace sower::kernels
