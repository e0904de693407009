#include "host/solvers/sinkhorn/anderson.hpp"

#include <Eigen/Cholesky>

#include <algorithm>

namespace sower {
namespace {

constexpr int kDepth = kernels::kAndersonDepth;
/// Relative to each change: keeps nearly dependent changes solvable.
constexpr double kRidgeOnChanges = 1e-10;
/// Relative to the residual: bounds the coefficients where the residual hardly changes.
constexpr double kRidgeOnResidual = 1e-6;

/// The least-squares fit of the residual by the `count` changes, from their ResidualProducts.
/// Empty if there is none.
std::vector<double> fit_coefficients(const std::vector<double>& products, int count) {
  using Gram =
      Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::DontAlign, kDepth, kDepth>;
  Gram gram = Gram::Zero(count, count);
  auto next = products.begin();
  for (int row = 0; row < count; ++row) {
    for (int column = 0; column <= row; ++column) gram(row, column) = *next++;
    gram(row, row) += kRidgeOnChanges * gram(row, row) + kRidgeOnResidual * products.back();
  }
  std::vector<double> coefficients(next, next + count);
  Eigen::Map<Eigen::VectorXd> solution(coefficients.data(), count);
  const Eigen::LLT<Gram> factors(gram);
  if (factors.info() != Eigen::Success) return {};
  factors.solveInPlace(solution);
  return solution.allFinite() ? coefficients : std::vector<double>();
}

}  // namespace

Anderson::Anderson(Vec start, Ranks ranks) : ranks_(std::move(ranks)), start_(std::move(start)) {}

kernels::Iterate Anderson::iterate() const {
  if (!start_.empty()) return kernels::Iterate::of(start_.data());
  kernels::Iterate next{{.count = static_cast<int>(history_.size())}};
  for (std::size_t k = 0; k < history_.size(); ++k)
    next.history.images[k] = history_[k].image.data();
  std::ranges::copy(coefficients_, next.coefficients);
  return next;
}

Vec Anderson::stored_iterate() const {
  const Vec& like = start_.empty() ? history_.front().image : start_;
  Vec values(like.backend(), like.size());
  like.backend().for_each(values.size(), kernels::StoreIterate{iterate(), values.data()});
  return values;
}

void Anderson::measure(const Vec& residual, const Vec& weights) {
  products_ = {};
  const int changes = std::min(static_cast<int>(history_.size()), kDepth);
  if (changes == 0) return;
  kernels::ResidualProducts terms{{}, weights.data(), changes + 1, {residual.data()}};
  for (int k = 0; k < changes; ++k) terms.residuals[k + 1] = history_[k].residual.data();
  const int totals = (changes + 1) * (changes + 2) / 2;
  products_ = Deferred<double>(weights.backend(), totals);
  weights.backend().reduce_into(weights.size(), terms, totals, products_.on_device());
}

void Anderson::extrapolate(Vec image, Vec residual) {
  start_ = {};
  jumped_ = false;
  if (history_.size() > kDepth) history_.pop_back();
  history_.insert(history_.begin(), {std::move(image), std::move(residual)});
  coefficients_.clear();
  if (history_.size() == 1) return;
  const Deferred<double> products = std::exchange(products_, {});
  coefficients_ =
      fit_coefficients(ranks_.mean(std::vector(products.values().begin(), products.values().end())),
                       static_cast<int>(history_.size()) - 1);
  if (coefficients_.empty()) drop_extrapolation();
}

void Anderson::drop_extrapolation() {
  if (history_.empty()) return;
  history_.resize(1);
  coefficients_.clear();
  start_ = {};
  jumped_ = false;
}

void Anderson::jump(double length) {
  drop_extrapolation();
  divert(combine({{1, history_.front().image}, {length, history_.front().residual}}));
}

void Anderson::divert(Vec start) {
  start_ = std::move(start);
  jumped_ = !history_.empty();
}

void Anderson::restart_from(Vec start) {
  start_ = std::move(start);
  history_.clear();
  coefficients_.clear();
  jumped_ = false;
}

}  // namespace sower
