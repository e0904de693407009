#include "host/core/vectors.hpp"

#include <cmath>
#include <stdexcept>

namespace sower {

Vec filled(Backend& backend, Index size, double value) {
  Vec out(backend, size);
  backend.for_each(size, kernels::Combine{.out = out.data(), .constant = value});
  return out;
}

Buffer<Id> enumerated(Backend& backend, Index size) {
  Buffer<Id> out(backend, size);
  backend.for_each(size, kernels::Enumerate{out.data()});
  return out;
}

Vec combine(std::span<const Term> terms, double constant) {
  if (std::ssize(terms) > kernels::kMostTerms) throw std::logic_error("too many terms to combine");
  const Vec& first = *terms.front().vector;
  Vec out(first.backend(), first.size());
  kernels::Combine op{.out = out.data(), .constant = constant};
  for (const Term& term : terms) {
    if (term.factor == 0) continue;  // 0 * infinity is 0 here
    op.factors[op.count] = term.factor;
    op.vectors[op.count++] = term.vector->data();
  }
  first.backend().for_each(out.size(), op);
  return out;
}

Vec combine(std::initializer_list<Term> terms, double constant) {
  return combine(std::span(terms.begin(), terms.size()), constant);
}

Vec exponential(const Vec& values) {
  Vec out(values.backend(), values.size());
  values.backend().for_each(out.size(), kernels::Exponential{values.data(), out.data()});
  return out;
}

Vec logarithm(const Vec& values) {
  Vec out(values.backend(), values.size());
  values.backend().for_each(out.size(), kernels::Logarithm{values.data(), out.data()});
  return out;
}

void replace_non_finite(Vec& values, double replacement) {
  values.backend().for_each(values.size(), kernels::ReplaceNonFinite{values.data(), replacement});
}

void raise_to(Vec& values, double lowest) {
  values.backend().for_each(values.size(), kernels::RaiseTo{values.data(), lowest});
}

Vec multiply(const Vec& x, const Vec& y, int width) {
  Vec out(x.backend(), x.size());
  x.backend().for_each(out.size(), kernels::Multiply{x.data(), y.data(), width, out.data()});
  return out;
}

Vec larger(const Vec& x, const Vec& y) {
  Vec out(x.backend(), x.size());
  x.backend().for_each(x.size(), kernels::Larger{x.data(), y.data(), 1, out.data()});
  return out;
}

Vec smaller(const Vec& x, const Vec& y) {
  Vec out(x.backend(), x.size());
  x.backend().for_each(x.size(), kernels::Larger{x.data(), y.data(), -1, out.data()});
  return out;
}

std::vector<Id> evenly_spaced(Index count, Index picks) {
  std::vector<Id> numbers(picks);
  for (Index k = 0; k < picks; ++k) numbers[k] = static_cast<Id>((2 * k + 1) * count / (2 * picks));
  return numbers;
}

Vec normalised(const Vec& values) {
  Backend& backend = values.backend();
  const Deferred<double> total =
      queue_total(backend, values.size(), kernels::WeightedSum{{}, nullptr, values.data(), 1});
  Vec out(backend, values.size());
  backend.for_each(out.size(),
                   kernels::DivideByTotal{values.data(), total.on_device(), out.data()});
  return out;
}

Vec centred(const Vec& weights, const Vec& values) {
  const Deferred<double> mean = queue_weighted_sum(weights, values);
  Vec out(values.backend(), values.size());
  out.backend().for_each(out.size(),
                         kernels::SubtractTotal{values.data(), mean.on_device(), out.data()});
  return out;
}

Vec log_add(const Vec& x, const Vec& y) {
  Vec out(x.backend(), x.size());
  x.backend().for_each(out.size(), kernels::LogAdd{x.data(), y.data(), out.data()});
  return out;
}

Vec concatenate(std::vector<Vec> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  Index size = 0;
  for (const Vec& part : parts) size += part.size();
  Backend& backend = parts[0].backend();
  Vec whole(backend, size);
  double* next = whole.data();
  for (const Vec& part : parts) {
    backend.copy(next, part.data(), part.size() * sizeof(double),
                 kernels::Direction::within_device);
    next += part.size();
  }
  return whole;
}

Vec column_of(const Vec& rows, int width, int k) {
  Vec column(rows.backend(), rows.size() / width);
  rows.backend().for_each(column.size(),
                          kernels::CopyStrided{rows.data() + k, width, column.data(), 1});
  return column;
}

namespace {

template <class T>
Buffer<T> gather_rows(const Buffer<T>& values, const Buffer<Id>& picks, int width) {
  if (values.empty()) return {};
  Buffer<T> out(values.backend(), picks.size() * width);
  values.backend().for_each(out.size(),
                            kernels::Gather<T>{values.data(), picks.data(), width, out.data()});
  return out;
}

}  // namespace

Vec gather(const Vec& values, const Buffer<Id>& picks, int width) {
  return gather_rows(values, picks, width);
}

Buffer<Id> gather(const Buffer<Id>& values, const Buffer<Id>& picks) {
  return gather_rows(values, picks, 1);
}

void scatter(const Vec& values, const Buffer<Id>& picks, Vec& into) {
  into.backend().for_each(picks.size(), kernels::Scatter{values.data(), picks.data(), into.data()});
}

Deferred<double> queue_total(Backend& backend, Index count, const kernels::ReduceOp& terms) {
  Deferred<double> total(backend);
  backend.reduce_into(count, terms, 1, total.on_device());
  return total;
}

Deferred<double> queue_weighted_sum(const Vec& weights, const Vec& values) {
  return queue_total(weights.backend(), weights.size(),
                     kernels::WeightedSum{{}, weights.data(), values.data(), 1});
}

Deferred<double> queue_weighted_squares(const Vec& weights, const Vec& values) {
  return queue_total(values.backend(), values.size(),
                     kernels::WeightedSquares{{}, weights.data(), values.data()});
}

Deferred<double> queue_largest(const Vec& values) {
  return queue_total(values.backend(), values.size(), kernels::Largest{{}, values.data()});
}

Deferred<double> queue_divergence(const Vec& log_p, const Vec& log_q) {
  return queue_total(log_p.backend(), log_p.size(),
                     kernels::Divergence{{}, log_p.data(), log_q.data()});
}

QueuedLogSumExp::QueuedLogSumExp(const Vec& values)
    : largest_(queue_largest(values)),
      sum_(queue_total(values.backend(), values.size(),
                       kernels::ShiftedExponentials{{}, values.data(), largest_.on_device()})) {}

double QueuedLogSumExp::value() const {
  const double shift = largest_.value();
  return std::isfinite(shift) ? shift + std::log(sum_.value()) : shift;
}

double weighted_sum(const Vec& weights, const Vec& values) {
  return queue_weighted_sum(weights, values).value();
}

std::vector<double> weighted_sums(const Vec& weights, const Vec& rows, int width) {
  std::vector<double> sums(width);
  weights.backend().reduce(weights.size(),
                           kernels::WeightedSum{{}, weights.data(), rows.data(), width}, sums);
  return sums;
}

double weighted_norm(const Vec& weights, const Vec& values) {
  return std::sqrt(queue_weighted_squares(weights, values).value());
}

double sum(const Vec& values) {
  return values.backend().reduce_one(values.size(),
                                     kernels::WeightedSum{{}, nullptr, values.data(), 1});
}

double norm(const Vec& values) { return weighted_norm({}, values); }

double largest(const Vec& values) { return queue_largest(values).value(); }

double log_sum_exp(const Vec& values) { return QueuedLogSumExp(values).value(); }

double divergence(const Vec& log_p, const Vec& log_q) {
  return queue_divergence(log_p, log_q).value();
}

Index find_non_finite(const Vec& weights, const Vec& values) {
  const double found = weights.backend().reduce_one(
      weights.size(), kernels::LastNonFinite{{}, weights.data(), values.data()});
  return found >= 0 ? static_cast<Index>(found) : -1;
}

Law Law::with_uniform(const Vec& weights, const Vec& eligible, double uniform_share) {
  Law law(weights, eligible, uniform_share);
  law.positives_ =
      queue_total(weights.backend(), weights.size(), kernels::CountPositive{{}, eligible.data()});
  law.view_.positives = law.positives_.on_device();
  return law;
}

Vec Law::values() const {
  Vec out(first_->backend(), first_->size());
  out.backend().for_each(out.size(), kernels::StoreLaw{view_, out.data()});
  return out;
}

Buffer<std::uint64_t> Law::running_sum() const {
  Backend& backend = first_->backend();
  Buffer<std::uint64_t> sums(backend, first_->size());
  backend.for_each(sums.size(), kernels::QuantiseLaw{view_, sums.data()});
  backend.running_sum(sums.data(), sums.size());
  return sums;
}

Buffer<Id> draw_stratified(const Vec& law, Index count, RandomSource& random) {
  Backend& backend = law.backend();
  const Buffer<std::uint64_t> cumulative = Law(law).running_sum();
  Buffer<Id> picks(backend, count);
  backend.for_each(count, kernels::DrawStratified{cumulative.data(), law.size(), count, random.seed,
                                                  random.next_stream(), picks.data()});
  return picks;
}

Vec mix_with_uniform(const Vec& weights, const Vec& eligible, double uniform_share) {
  return Law::with_uniform(weights, eligible, uniform_share).values();
}

}  // namespace sower
