#pragma once

// The solvers' arithmetic on vectors. A point without mass has a log-weight of -infinity, and
// every operation lets that absorb whatever its potential is.

#include "kernels/common/portable.hpp"

namespace sower::kernels {

inline constexpr int kMostTerms = 4;

/// constant + sum of factor * vector. The first infinite term decides the result, so a caller lists
/// log-weights first.
struct Combine {
  double* out;
  double constant = 0;
  int count = 0;
  double factors[kMostTerms] = {};
  const double* vectors[kMostTerms] = {};

  SOWER_HD void operator()(Index i) const {
    double total = constant;
    // A fixed bound unrolls. Indexed by a variable, the arrays are copied to each GPU thread's
    // stack.
    for (int k = 0; k < kMostTerms; ++k) {
      if (k < count && is_finite(total)) total += factors[k] * vectors[k][i];
    }
    out[i] = total;
  }
};

struct Exponential {
  const double* in;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = std::exp(in[i]); }
};

struct ExponentialLessOne {
  const double* in;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = std::expm1(in[i]); }
};

struct Logarithm {
  const double* in;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = std::log(in[i]); }
};

/// log(exp(x) + exp(y))
SOWER_HD double log_of_sum(double x, double y) {
  const double larger = greater(x, y);
  return is_finite(larger) ? larger + std::log1p(std::exp(-std::fabs(x - y))) : larger;
}

struct LogAdd {
  const double* x;
  const double* y;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = log_of_sum(x[i], y[i]); }
};

/// These three take a number that an earlier launch has left on the device.
struct SubtractTotal {
  const double* values;
  const double* total;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = values[i] - *total; }
};

struct DivideByTotal {
  const double* values;
  const double* total;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = (1 / *total) * values[i]; }
};

struct FillGaps {
  double* values;
  const double* replacement;
  SOWER_HD void operator()(Index i) const {
    if (!is_finite(values[i])) values[i] = *replacement;
  }
};

/// out = x * y, where y has one value for each `width` of x's.
struct Multiply {
  const double* x;
  const double* y;
  int width;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = x[i] * y[width == 1 ? i : i / width]; }
};

struct RaiseTo {
  double* values;
  double lowest;
  SOWER_HD void operator()(Index i) const { values[i] = greater(values[i], lowest); }
};

/// The larger of x and y, or the smaller if the sign is -1.
struct Larger {
  const double* x;
  const double* y;
  double sign;
  double* out;
  SOWER_HD void operator()(Index i) const { out[i] = sign * greater(sign * x[i], sign * y[i]); }
};

/// starts[k] is the first of the sorted keys that is at least k << shift.
struct FindKeyStarts {
  const std::uint64_t* keys;
  Index count;
  unsigned shift;
  std::uint64_t* starts;

  SOWER_HD void operator()(Index k) const {
    starts[k] = k > 0 ? first_above(keys, count, (static_cast<std::uint64_t>(k) << shift) - 1) : 0;
  }
};

struct ReplaceNonFinite {
  double* values;
  double replacement;
  SOWER_HD void operator()(Index i) const {
    if (!is_finite(values[i])) values[i] = replacement;
  }
};

/// Rows of `width` values; called for each value of `out`.
template <class T>
struct Gather {
  const T* in;
  const Id* picks;
  int width;
  T* out;

  SOWER_HD void operator()(Index entry) const {
    if (width == 1) {
      out[entry] = in[picks[entry]];
    } else {
      out[entry] = in[Index{picks[entry / width]} * width + entry % width];
    }
  }
};

/// The picks must differ.
struct Scatter {
  const double* in;
  const Id* picks;
  double* out;
  SOWER_HD void operator()(Index k) const { out[picks[k]] = in[k]; }
};

struct Enumerate {
  Id* out;
  SOWER_HD void operator()(Index i) const { out[i] = static_cast<Id>(i); }
};

/// Total k is sum_i weights_i values[i * width + k].
struct WeightedSum : Summed {
  const double* weights;  ///< null for 1
  const double* values;
  int width;

  SOWER_HD double operator()(Index i, int k) const {
    const double weight = weights != nullptr ? weights[i] : 1;
    return weight > 0 ? weight * values[i * width + k] : 0;
  }
};

struct WeightedSquares : Summed {
  const double* weights;  ///< null for 1
  const double* values;

  SOWER_HD double operator()(Index i, int /*k*/) const {
    const double weight = weights != nullptr ? weights[i] : 1;
    return weight > 0 ? weight * values[i] * values[i] : 0;
  }
};

struct Largest : Maximised {
  const double* values;
  SOWER_HD double operator()(Index i, int /*k*/) const { return values[i]; }
};

struct ShiftedExponentials : Summed {
  const double* values;
  const double* shift;
  SOWER_HD double operator()(Index i, int /*k*/) const { return std::exp(values[i] - *shift); }
};

/// A mass with its logarithm, which outlasts an underflow.
struct Mass {
  double log;
  double value;

  SOWER_HD static Mass from_log(double log) { return {log, exp_or_zero(log)}; }
};

/// p log(p / q) - p + q: never negative, and accurate however close p and q are.
SOWER_HD double kl_term(Mass p, Mass q) {
  if (p.log == -kInfinity) return q.value;
  if (q.log == -kInfinity) return kInfinity;
  const double r = p.log - q.log;
  constexpr double kReachOfSeries = 0.01;
  if (std::fabs(r) < kReachOfSeries) {
    // To the last bit, since a proven bound must not come out too small.
    const double tail = 1.0 / 30 + r * (1.0 / 144 + r * (1.0 / 840 + r * (1.0 / 5760)));
    return q.value * r * r * (1.0 / 2 + r * (1.0 / 3 + r * (1.0 / 8 + r * tail)));
  }
  return p.value * (r - 1) + q.value;
}

struct Divergence : Summed {
  const double* log_p;
  const double* log_q;
  SOWER_HD double operator()(Index i, int /*k*/) const {
    return kl_term(Mass::from_log(log_p[i]), Mass::from_log(log_q[i]));
  }
};

/// The last i that has mass and a value that is not finite.
struct LastNonFinite : Maximised {
  const double* weights;
  const double* values;

  SOWER_HD double operator()(Index i, int /*k*/) const {
    return weights[i] > 0 && !is_finite(values[i]) ? static_cast<double>(i) : kIdentity;
  }
};

}  // namespace sower::kernels
