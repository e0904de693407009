#pragma once

// How each observation of a deconvolution came from its true value.

#include <sower/arrays.hpp>

#include <variant>

namespace sower {

/// Additive Gaussian noise, independent in each coordinate.
struct Gaussian {
  /// The standard deviation. A matrix has 1 row or one for each observation, and 1 column or one
  /// for each coordinate. Where it is 0, the observation is exact.
  std::variant<double, Matrix> sigma = 1.0;
};

/// Gaussian noise whose coordinates are correlated.
struct Covariance {
  /// d x d; or for each observation, a row with its d * d entries.
  Matrix values{};
};

/// Counts, whose means are exposure times rate. The support is rates.
struct Poisson {
  /// What each rate is multiplied by, such as the time observed. One number, or a column with one
  /// for each observation.
  std::variant<double, Matrix> exposure = 1.0;
};

/// Counts of successes in known numbers of trials. The support is probabilities.
struct Binomial {
  /// The most successes that an observation could have had. One number, or a column with one for
  /// each observation.
  std::variant<double, Matrix> trials = 1.0;
};

/// A row for each observation, with its density under each component. The observations then need
/// no points, and the components need theirs only for posterior means. A solve copies a view, and
/// shares any other Matrix.
struct Likelihoods {
  /// Entry (i, j) is the density of observation i under component j.
  Matrix values{};
};

/// Likelihoods in logarithms, where -infinity is a density of 0.
struct LogLikelihoods {
  /// Entry (i, j) is the natural log of the density of observation i under component j.
  Matrix values{};
};

/// How each observation of a deconvolution came from its true value.
using Noise = std::variant<Gaussian, Covariance, Poisson, Binomial, Likelihoods, LogLikelihoods>;

}  // namespace sower
