#pragma once

// Vectors that stay on a back end's device, and arithmetic on them.

#include "kernels/deferred.hpp"

#include <initializer_list>
#include <span>
#include <vector>

namespace sower {

using kernels::Backend;
using kernels::Buffer;
using kernels::Deferred;
using kernels::Id;
using kernels::Index;
using kernels::kInfinity;

using Vec = Buffer<double>;

struct Term {
  Term(double by, const Vec& of) : factor(by), vector(&of) {}
  double factor;
  const Vec* vector;
};

Vec filled(Backend& backend, Index size, double value);
Buffer<Id> enumerated(Backend& backend, Index size);

/// `picks` of the numbers below `count`, which is at least as many.
std::vector<Id> evenly_spaced(Index count, Index picks);

/// constant + sum of the terms. The first infinite term decides: list log-weights first.
Vec combine(std::span<const Term> terms, double constant = 0);
Vec combine(std::initializer_list<Term> terms, double constant = 0);
Vec exponential(const Vec& values);
Vec logarithm(const Vec& values);
void replace_non_finite(Vec& values, double replacement);

void raise_to(Vec& values, double lowest);
/// `y` has one value for each `width` of x's.
Vec multiply(const Vec& x, const Vec& y, int width = 1);
Vec larger(const Vec& x, const Vec& y);
Vec smaller(const Vec& x, const Vec& y);
Vec normalised(const Vec& values);
/// Less their mean under the weights.
Vec centred(const Vec& weights, const Vec& values);
/// log(exp(x) + exp(y))
Vec log_add(const Vec& x, const Vec& y);

template <class T>
Buffer<T> slice(const Buffer<T>& values, Index first, Index count) {
  if (values.empty()) return {};
  Buffer<T> part(values.backend(), count);
  if (count > 0) {
    values.backend().copy(part.data(), values.data() + first, count * sizeof(T),
                          kernels::Direction::within_device);
  }
  return part;
}

Vec concatenate(std::vector<Vec> parts);
Vec column_of(const Vec& rows, int width, int k);

/// Rows of `width` values.
Vec gather(const Vec& values, const Buffer<Id>& picks, int width = 1);
Buffer<Id> gather(const Buffer<Id>& values, const Buffer<Id>& picks);

/// The picks must differ.
void scatter(const Vec& values, const Buffer<Id>& picks, Vec& into);

/// These three pass over the values of points whose weight is 0.
double weighted_sum(const Vec& weights, const Vec& values);
std::vector<double> weighted_sums(const Vec& weights, const Vec& rows, int width);
double weighted_norm(const Vec& weights, const Vec& values);

double sum(const Vec& values);
double norm(const Vec& values);
double largest(const Vec& values);
double log_sum_exp(const Vec& values);
/// KL(p | q).
double divergence(const Vec& log_p, const Vec& log_q);
/// A point with weight whose value is not finite, or -1.
Index find_non_finite(const Vec& weights, const Vec& values);

/// Such totals, left on the device so that several can share a wait.
Deferred<double> queue_weighted_sum(const Vec& weights, const Vec& values);
/// The square of weighted_norm().
Deferred<double> queue_weighted_squares(const Vec& weights, const Vec& values);
Deferred<double> queue_largest(const Vec& values);
Deferred<double> queue_divergence(const Vec& log_p, const Vec& log_q);
Deferred<double> queue_total(Backend& backend, Index count, const kernels::ReduceOp& terms);

class QueuedLogSumExp {
 public:
  explicit QueuedLogSumExp(const Vec& values);
  [[nodiscard]] double value() const;

 private:
  Deferred<double> largest_;
  Deferred<double> sum_;
};

/// The same seed and stream give the same draws; each use takes a stream of its own.
struct RandomSource {
  std::uint64_t seed = 0;
  std::uint64_t last_stream = 0;  ///< stream 0 is sgd's
  std::uint64_t next_stream() { return ++last_stream; }
};

/// Probabilities that sum to 1: a view of one vector, or of a mixture of two. They must outlive it.
class Law {
 public:
  Law(const Vec& probabilities) : first_(&probabilities), view_{probabilities.data()} {}
  Law(const Vec& first, const Vec& second, double second_share)
      : first_(&first), view_{first.data(), second.data(), second_share} {}

  /// Part `weights`, part uniform over the points where `eligible` is positive. A point of tiny
  /// weight can matter most, and would never be drawn by weight alone.
  static Law with_uniform(const Vec& weights, const Vec& eligible, double uniform_share = 0.5);

  [[nodiscard]] const kernels::LawView& view() const { return view_; }
  [[nodiscard]] Vec values() const;
  /// In the fixed point of kernels::DrawStratified.
  [[nodiscard]] Buffer<std::uint64_t> running_sum() const;

 private:
  const Vec* first_;
  kernels::LawView view_;
  Deferred<double> positives_;
};

/// One draw from each of `count` equal parts of a law that sums to 1, in ascending order.
Buffer<Id> draw_stratified(const Vec& law, Index count, RandomSource& random);

/// The values of Law::with_uniform().
Vec mix_with_uniform(const Vec& weights, const Vec& eligible, double uniform_share = 0.5);

}  // namespace sower
