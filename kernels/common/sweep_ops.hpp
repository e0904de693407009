#pragma once

// All of a sweep's work on vectors, in three launches: the start's nu, the result's nu, and the
// sums that the certificate is made of. See docs/mathematics.md.

#include "kernels/common/vector_ops.hpp"

namespace sower::kernels {

/// How many earlier sweeps Anderson acceleration draws on. More seldom saves a sweep.
inline constexpr int kAndersonDepth = 10;

/// A potential that is computed as it is read, from the images x_k of recent sweeps, newest first:
/// x_0 - sum_k coefficients_k (x_k - x_(k+1)). A single image stands for itself.
struct Iterate {
  struct History {
    int count = 1;
    const double* images[kAndersonDepth + 1] = {};
  };

  History history{};
  double coefficients[kAndersonDepth] = {};

  static Iterate of(const double* values) { return {{.images = {values}}}; }

  SOWER_HD double operator[](Index j) const {
    double newer = history.images[0][j];
    double total = newer;
    // A fixed bound unrolls, which keeps the arrays off a GPU thread's stack.
    for (int k = 0; k < kAndersonDepth; ++k) {
      if (k + 1 >= history.count || !is_finite(total)) break;
      const double older = history.images[k + 1][j];
      total -= coefficients[k] * (newer - older);
      newer = older;
    }
    return total;
  }
};

struct StoreIterate {
  Iterate iterate;
  double* out;
  SOWER_HD void operator()(Index j) const { out[j] = iterate[j]; }
};

/// The lower triangle, row by row, of the weighted inner products of the changes between successive
/// residuals and, last, the newest residual.
struct ResidualProducts : Summed {
  const double* weights;
  int count;
  /// Newest first.
  const double* residuals[kAndersonDepth + 1];

  /// newer - share * older, where the share is 0 for the residual itself.
  struct Change {
    const double* newer;
    const double* older;
    double share;
    SOWER_HD double operator[](Index j) const { return newer[j] - share * older[j]; }
  };

  struct Product {
    const double* weights;
    Change x;
    Change y;
    SOWER_HD double operator()(Index j) const { return weights[j] * x[j] * y[j]; }
  };

  [[nodiscard]] SOWER_HD Change change(int k) const {
    return k + 1 < count ? Change{residuals[k], residuals[k + 1], 1}
                         : Change{residuals[0], residuals[0], 0};
  }

  [[nodiscard]] SOWER_HD Product of_total(int k) const {
    int row = 0;
    while (k > row) k -= ++row;
    return {weights, change(row), change(k)};
  }

  SOWER_HD double operator()(Index j, int k) const { return of_total(k)(j); }
};

/// Total k is KL(p | q_k).
struct DivergencesFrom : Summed {
  static constexpr int kMost = 7;
  const double* log_p;
  const double* log_q[kMost];

  SOWER_HD double operator()(Index i, int k) const {
    return kl_term(Mass::from_log(log_p[i]), Mass::from_log(log_q[k][i]));
  }
};

/// What turns exponents into the logs of weights that sum to 1.
struct Normaliser {
  double largest;
  /// Of exp(exponent - largest). Kept apart from it, so that it is subtracted to full precision.
  double log_sum;
  /// Of the potential, under those weights.
  double mean;
  /// Added to potential + epsilon * exponents, it centres the first and normalises the second.
  double shift;
};

/// softmax(exponents)
struct SoftmaxView {
  const double* exponents;
  const Normaliser* normaliser;

  [[nodiscard]] SOWER_HD double log_weight(Index j) const {
    return (exponents[j] - normaliser->largest) - normaliser->log_sum;
  }
  SOWER_HD Mass operator[](Index j) const { return Mass::from_log(log_weight(j)); }
};

/// exponents = log_base + slope * potential, and their Normaliser.
struct Normalise {
  struct Totals {
    double largest = -DBL_MAX;
    double sum = 0;
    double moment = 0;

    SOWER_HD static Totals join(const Totals& x, const Totals& y) {
      const bool first_leads = x.largest >= y.largest;
      const Totals high = first_leads ? x : y;
      const Totals low = first_leads ? y : x;
      const double drop = exp_or_zero(low.largest - high.largest);
      return {high.largest, high.sum + drop * low.sum,
              high.moment + (drop > 0 ? drop * low.moment : 0)};
    }
  };

  Iterate potential;
  const double* log_base;
  double slope;
  double epsilon;
  /// Optional: where to store the potential.
  double* values;
  double* exponents;
  Normaliser* normaliser;

  SOWER_HD void add(Totals& totals, Index j) const {
    const double value = potential[j];
    if (values != nullptr) values[j] = value;
    const bool tilted = slope != 0 && log_base[j] != -kInfinity;
    const double exponent = exponents[j] = tilted ? log_base[j] + slope * value : log_base[j];
    if (exponent != -kInfinity) totals = Totals::join(totals, {exponent, 1, value});
  }

  SOWER_HD void finish(const Totals& totals) const {
    const double log_sum = std::log(totals.sum);
    const double mean = totals.moment / totals.sum;
    *normaliser = {totals.largest, log_sum, mean, -mean - epsilon * (totals.largest + log_sum)};
  }
};

/// Either output may be null.
struct StoreWeights {
  SoftmaxView softmax;
  double* log_weights;
  double* weights;

  SOWER_HD void operator()(Index j) const {
    const double log_weight = softmax.log_weight(j);
    if (log_weights != nullptr) log_weights[j] = log_weight;
    if (weights != nullptr) weights[j] = exp_or_zero(log_weight);
  }
};

struct AddLogNormaliser {
  const Normaliser* normaliser;
  double factor;
  double* values;

  SOWER_HD void operator()(Index j) const {
    values[j] += factor * (normaliser->largest + normaliser->log_sum);
  }
};

/// epsilon * log_weights + keep * a. A relaxed row with no allowed pair has no mass.
struct TiltRows {
  const double* log_weights;
  const double* a;
  double epsilon;
  double keep;
  double* out;

  SOWER_HD void operator()(Index i) const {
    out[i] = a[i] == kInfinity ? -kInfinity : epsilon * log_weights[i] + keep * a[i];
  }
};

/// The prior of the answer w.
struct PriorView {
  Index count;
  const double* log_weights;
  const double* weights;

  SOWER_HD Mass operator[](Index l) const { return {log_weights[l], weights[l]}; }
};

/// Stores nu and sums KL(w | prior), over the longer of the two. Unlike -eta log S, a sum with that
/// term stays accurate when eta is enormous.
struct TargetTerms {
  struct Totals {
    double prior_kl = 0;
    SOWER_HD static Totals join(Totals x, Totals y) { return {x.prior_kl + y.prior_kl}; }
  };

  Index columns;
  StoreWeights nu;
  SoftmaxView answer;
  PriorView prior;
  double* prior_kl;

  SOWER_HD void add(Totals& totals, Index j) const {
    if (j < columns) nu(j);
    if (j >= prior.count) return;
    const bool is_nu = answer.exponents == nu.softmax.exponents;
    totals.prior_kl +=
        kl_term(is_nu ? Mass{nu.log_weights[j], nu.weights[j]} : answer[j], prior[j]);
  }

  SOWER_HD void finish(const Totals& totals) const { *prior_kl = totals.prior_kl; }
};

/// A sweep goes from the start, with nu0 and w0, to psi, with nu and w. Its plan's second marginal
/// is m, and `relevance` is (m + nu) / 2.
struct SweepSums {
  /// <mu, a> and <mu, a^2>
  double row_mean = 0;
  double row_squares = 0;
  /// KL(m | nu) and KL(m | nu0)
  double residual = 0;
  double start_residual = 0;
  /// KL(nu | m), on request
  double reverse_residual = 0;
  /// |m - nu0|^2
  double squared_gradient = 0;
  /// <relevance, psi^2>, <m, start^2> and <relevance, |y|^4>
  double column_squares = 0;
  double start_squares = 0;
  double fourth_powers = 0;
  /// <nu0, start^2> and <nu0, |y|^4>, for the columns that still lack mass.
  double wanted_squares = 0;
  double wanted_fourth_powers = 0;
  /// KL(w | prior), KL(w0 | prior) and, where w is not nu itself, KL(w0 | w)
  double prior_kl = 0;
  double start_prior_kl = 0;
  double answer_change = 0;
  /// The range of the centred start. It includes 0, the start's mean.
  double lowest_start = 0;
  double highest_start = 0;

  SOWER_HD static SweepSums join(const SweepSums& x, const SweepSums& y) {
    return {x.row_mean + y.row_mean,
            x.row_squares + y.row_squares,
            x.residual + y.residual,
            x.start_residual + y.start_residual,
            x.reverse_residual + y.reverse_residual,
            x.squared_gradient + y.squared_gradient,
            x.column_squares + y.column_squares,
            x.start_squares + y.start_squares,
            x.fourth_powers + y.fourth_powers,
            x.wanted_squares + y.wanted_squares,
            x.wanted_fourth_powers + y.wanted_fourth_powers,
            x.prior_kl + y.prior_kl,
            x.start_prior_kl + y.start_prior_kl,
            x.answer_change + y.answer_change,
            lesser(x.lowest_start, y.lowest_start),
            greater(x.highest_start, y.highest_start)};
  }
};

/// Called up to the largest of the counts of rows, of columns and of the answer's entries.
struct SweepTerms {
  using Totals = SweepSums;

  Index rows;
  const double* row_weights;
  const double* a;

  Index columns;
  const double* start;
  const double* psi;
  const double* squared_norms;  ///< null without geometry
  SoftmaxView start_nu;
  SoftmaxView nu;
  double epsilon;
  /// The image is that share of the way from the start to psi.
  double damping;

  PriorView prior;
  SoftmaxView start_answer;
  SoftmaxView answer;

  /// (psi - start) / epsilon, and 0 where that is not finite.
  double* residuals;
  double* image;
  double* relevance;
  SweepSums* sums;
  bool with_reverse = false;

  SOWER_HD void add(SweepSums& totals, Index k) const {
    if (k < rows && row_weights[k] > 0) {
      totals.row_mean += row_weights[k] * a[k];
      totals.row_squares += row_weights[k] * a[k] * a[k];
    }
    Mass before{};
    Mass after{};
    if (k < columns) add_column(totals, k, before = start_nu[k], after = nu[k]);
    if (k >= prior.count) return;
    if (answer.exponents != nu.exponents) {
      before = start_answer[k];
      after = answer[k];
      totals.answer_change += kl_term(before, after);
    }
    totals.prior_kl += kl_term(after, prior[k]);
    totals.start_prior_kl += kl_term(before, prior[k]);
  }

  SOWER_HD void add_column(SweepSums& totals, Index j, Mass before, Mass after) const {
    const double centred = start[j] - start_nu.normaliser->mean;
    const double step = (psi[j] - centred) / epsilon;
    const Mass m = before.log == -kInfinity ? before : Mass::from_log(before.log - step);
    const double weight = (m.value + after.value) / 2;
    residuals[j] = is_finite(step) ? step : 0;
    image[j] = psi[j] + (damping - 1) * epsilon * residuals[j];
    relevance[j] = weight;
    totals.residual += kl_term(m, after);
    totals.start_residual += kl_term(m, before);
    if (with_reverse) totals.reverse_residual += kl_term(after, m);
    totals.squared_gradient += (m.value - before.value) * (m.value - before.value);
    if (m.value > 0) totals.start_squares += m.value * centred * centred;
    if (before.value > 0) totals.wanted_squares += before.value * centred * centred;
    if (weight > 0) totals.column_squares += weight * psi[j] * psi[j];
    if (squared_norms != nullptr) {
      const double fourth_power = squared_norms[j] * squared_norms[j];
      totals.fourth_powers += weight * fourth_power;
      totals.wanted_fourth_powers += before.value * fourth_power;
    }
    if (!is_finite(centred)) return;
    totals.lowest_start = lesser(totals.lowest_start, centred);
    totals.highest_start = greater(totals.highest_start, centred);
  }

  SOWER_HD void finish(const SweepSums& totals) const { *sums = totals; }
};

}  // namespace sower::kernels
