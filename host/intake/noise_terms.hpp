#pragma once

// Each kind of noise, checked and put in the kernels' terms.

#include "host/intake/given_arrays.hpp"
#include "host/problem/noise_cost.hpp"

#include <sower/noise.hpp>

namespace sower {

/// Each array has a row for each observation, or one row for all of them.
struct NoiseTerms {
  kernels::NoiseKind kind = kernels::NoiseKind::gaussian;
  CountFamily family = CountFamily::none;
  /// The rows of the noise as it was given.
  Index given_rows = 1;
  /// Of kernels::NoiseView.
  std::vector<double> terms{};
  /// The log-density at a cost of 0.
  std::vector<double> log_peaks{};
  /// In each coordinate of the positions, with the others known.
  std::vector<double> sigmas{};
  /// The same with the others unknown, where that differs.
  std::vector<double> marginal_sigmas{};
  /// Only for counts, whose points are not their centres.
  std::vector<double> centres{};
  /// For counts, the exposures or the trials.
  std::vector<double> sizes{};
  /// See NoiseCost.
  double rounding = 0;
};

/// The observations. A matrix of likelihoods has no values.
struct ObservedPoints {
  const Vec& values;
  Index count;
  int dimension;
  FieldName name;
  FieldName noise_name;
};

NoiseTerms terms_of(const Gaussian& noise, const ObservedPoints& points);
NoiseTerms terms_of(const Covariance& noise, const ObservedPoints& points);
NoiseTerms terms_of(const Poisson& noise, const ObservedPoints& points);
NoiseTerms terms_of(const Binomial& noise, const ObservedPoints& points);

/// log P(count), for a Poisson law whose mean is that count.
double log_poisson_peak(double count);

}  // namespace sower
