#pragma once

// sgd's periodic reduction, which recomputes S and gives the gradient norm.

#include "kernels/common/log_sum.hpp"
#include "kernels/common/steps.hpp"

namespace sower::kernels {

/// Support point j's term of S.
SOWER_HD LogSum term_of_sum(const SamplingProblem& problem, Index j) {
  const double weight = problem.support.weights[j];
  return weight > 0 ? LogSum{problem.tilt_at(j, problem.support.potential[j]), weight} : LogSum{};
}

/// Over sampled points, with u and v two independent measurements of a point's entry of the
/// gradient, each times the root of the number of points that it stands for.
struct GradientSums {
  /// Of u v. Unlike a sum of squares it holds none of the measurements' noise, so it is an unbiased
  /// estimate of the squared norm.
  double product = 0;
  /// Of (u - v)^2 / 2: the noise in one measurement.
  double noise = 0;
  /// Of (u v)^2 on the sides that are sampled: whether a few lucky picks make up the product.
  double squared_terms = 0;
  /// The points with mass whose two batches held no allowed pair, which says nothing of their
  /// entry.
  double gaps = 0;
};

/// One side's sampled points, with two measurements of its potential's exact update.
struct MeasuredSide {
  Index count = 0;
  /// Of the point's mass, times the root of the number of points that it stands for.
  const double* log_scales = nullptr;
  const double* potential = nullptr;
  const double* first = nullptr;
  const double* second = nullptr;
  double epsilon = 1;
  /// Whether these are all of its points.
  bool whole = false;
  /// Whether they met the whole other side.
  bool exact = false;

  [[nodiscard]] SOWER_HD bool has_gap(Index k) const {
    return !exact && !is_finite(lesser(first[k], second[k])) && std::exp(log_scales[k]) > 0;
  }

  [[nodiscard]] SOWER_HD double entry(Index k, const double* update) const {
    // It says "hopeless" as well as any larger value, and keeps fourth powers finite.
    constexpr double kLargestLogEntry = 100;
    if (!is_finite(log_scales[k])) return 0;
    const double log_mass = log_scales[k] + (potential[k] - update[k]) / epsilon;
    return std::exp(log_mass < kLargestLogEntry ? log_mass : kLargestLogEntry) -
           std::exp(log_scales[k]);
  }
};

/// Empty sides leave only S to be summed.
struct MeasuredGradient {
  MeasuredSide rows{};
  MeasuredSide columns{};
  /// Where on the device to leave the result; optional.
  GradientSums* sums = nullptr;
};

struct PeriodicSums {
  LogSum normaliser;
  GradientSums gradient;

  SOWER_HD static PeriodicSums join(const PeriodicSums& x, const PeriodicSums& y) {
    return {
        LogSum::join(x.normaliser, y.normaliser),
        {x.gradient.product + y.gradient.product, x.gradient.noise + y.gradient.noise,
         x.gradient.squared_terms + y.gradient.squared_terms, x.gradient.gaps + y.gradient.gaps}};
  }
};

/// The support's terms of S, then the gradient's rows, then its columns.
struct PeriodicTerms {
  SamplingProblem problem;
  MeasuredGradient measured;

  [[nodiscard]] SOWER_HD Index count() const {
    return problem.support.side.count + measured.rows.count + measured.columns.count;
  }

  SOWER_HD PeriodicSums operator()(Index term) const {
    const Index k = term - problem.support.side.count;
    if (k < 0) return {term_of_sum(problem, term), {}};
    return k < measured.rows.count ? of_point(measured.rows, k)
                                   : of_point(measured.columns, k - measured.rows.count);
  }

  SOWER_HD static PeriodicSums of_point(const MeasuredSide& side, Index k) {
    const double u = side.entry(k, side.first);
    const double v = side.entry(k, side.second);
    return {{},
            {u * v, (u - v) * (u - v) / 2, side.whole ? 0 : u * v * u * v,
             side.has_gap(k) ? 1.0 : 0.0}};
  }

  SOWER_HD void finish(const PeriodicSums& total) const {
    *problem.log_sum = total.normaliser.value();
    if (measured.sums != nullptr) *measured.sums = total.gradient;
  }
};

}  // namespace sower::kernels
